# The fastest of several fits, in CPU seconds: mRMR, then cv.glmnet with its defaults.
# Usage: Rscript signature.R TABLE.csv RUNS, where the table's first column is the 0/1 outcome.
suppressPackageStartupMessages(library(glmnet))
arguments <- commandArgs(TRUE)
table <- as.matrix(read.csv(arguments[1]))
outcome <- table[, 1]
features <- table[, -1]

# mRMRe is hard to install. Without it, the same ranking in base R is timed.
has_mrmre <- requireNamespace("mRMRe", quietly = TRUE)
if (has_mrmre) invisible(mRMRe::set.thread.count(1))
rank_features <- function() {
  if (has_mrmre) {
    data <- mRMRe::mRMR.data(data.frame(outcome, unname(features)))
    return(mRMRe::solutions(mRMRe::mRMR.classic(data = data, target_indices = 1, feature_count = 30))[[1]][, 1] - 1)
  }
  unit <- scale(features) / sqrt(nrow(features) - 1)
  information <- function(r) -log(pmax(1 - drop(r)^2, 1e-12)) / 2
  relevance <- information(cor(features, outcome))
  redundancy <- 0
  chosen <- c()
  for (step in 0:29) {
    best <- which.max(replace(relevance - redundancy / max(step, 1), chosen, -Inf))
    chosen <- c(chosen, best)
    redundancy <- redundancy + information(crossprod(unit, unit[, best]))
  }
  chosen
}
fastest <- function(work) min(replicate(as.integer(arguments[2]), sum(system.time(work())[1:2])))
chosen <- rank_features()
set.seed(0)
folds <- sample(rep_len(1:10, length(outcome)))
lasso <- function() cv.glmnet(features[, chosen], outcome, family = "binomial", foldid = folds)
cat(fastest(rank_features), fastest(lasso), if (has_mrmre) "mRMRe" else "base-R", format(packageVersion("glmnet")))
