"use strict";
// Numbers as people type and paste them, with either decimal mark and without guessing.
const DASHES = /[\u2010-\u2015\u2212]/g;
const UNSEEN = /[\u200b-\u200f\u202a-\u202e\u2066-\u2069\ufeff]/g;
const NUMBER_WITH_MARK = {
  ".": /^[-+]?(?=\.?\d)(\d*|[1-9]\d{0,2}([, '’]\d{3})+)(\.\d*)?(e[-+]?\d+)?$/i,
  ",": /^[-+]?(?=,?\d)(\d*|[1-9]\d{0,2}([. '’]\d{3})+)(,\d*)?(e[-+]?\d+)?$/i,
};

// Gives { value, isPercent }, or { problem } with a sentence for the reader.
function typedNumber(typed) {
  // Not NFKC, which would read 10² as 102.
  const plain = typed
    .replace(/[\uff01-\uff5e\s]/g, (wide) => wide.normalize("NFKC"))
    .replace(UNSEEN, "")
    .replace(DASHES, "-")
    .trim();
  const isPercent = plain.endsWith("%");
  const text = plain.replace(/\s*%$/, "").replace(/^([-+]) +/, "$1");
  const marks = Object.keys(NUMBER_WITH_MARK).filter((mark) => NUMBER_WITH_MARK[mark].test(text));
  if (marks.length === 2 && text.includes(",")) {
    return { problem: `This comma could mark decimals or thousands. Type ${text.replace(",", ".")} or ${text.replace(",", "")}.` };
  }
  const [whole, ...decimals] = text.split(marks[0]);
  const value = marks.length ? Number([whole.replace(/[., '’]/g, ""), ...decimals].join(".")) : NaN;
  if (Number.isFinite(value)) return { value, isPercent };
  return { problem: /^[-+]?[.,]?$/.test(plain) ? "Type the rest of the number." : "This is not a number. Type one such as −0.73 or 12, with no unit." };
}
