"""Each command is a thin layer over the function of the same name in the Python API."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import deltarad
from deltarad.errors import counted

app = Typer(
    help="Delta-radiomics studies: from scans to a validated nomogram and report. For research only.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

StudyArgument = Annotated[
    Path, Argument(metavar="STUDY", help="A folder with patients.csv and scans.csv or features.csv.")
]
OutputFolder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the results.")]
Preset = Annotated[str | None, Option(metavar="NAME", help="standard (the default) or paper.")]
SettingsFile = Annotated[
    Path | None, Option(metavar="FILE.toml", help="Settings, with the keys of study.toml.")
]
Jobs = Annotated[
    int | None, Option("--jobs", "-j", metavar="N", help="Worker processes; by default, every core.")
]
Labels = Annotated[
    list[str] | None, Option(metavar="L", help="Only this name, number or pattern; may be repeated.")
]
Acquisition = Annotated[str | None, Option(metavar="N", help="Which of several in one DICOM series.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Do the heavy work on this Dask cluster.")]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"deltarad {deltarad.__version__}")
        raise Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None: ...


@app.command()
def demo(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to write the study.")] = Path(
        "deltarad-demo"
    ),
    seed: Annotated[int, Option(min=0, metavar="N", help="Draws another synthetic cohort.")] = 0,
    preset: Preset = None,
    jobs: Jobs = None,
) -> None:
    """Make a synthetic study, and run it."""
    print(deltarad.demo(folder, seed=seed, preset=preset, jobs=jobs).report.resolve())


@app.command("open")
def workbench(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A study, or an export of scans.")],
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 0,
) -> None:
    """Work on a study in the browser, from scans to the report."""
    deltarad.workbench(folder, port=port)


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A DICOM export, or a tree of image files.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Draft the study here, not in FOLDER.")
    ] = None,
    dicom_ids: Annotated[
        bool, Option("--dicom-ids", help="Name patients by their DICOM ids, if those are pseudonyms.")
    ] = False,
    folder_ids: Annotated[
        bool, Option("--folder-ids", help="Keep the folders' names as ids, if those are pseudonyms.")
    ] = False,
) -> None:
    """Find scans and masks, and draft a study's files."""
    for path in deltarad.init(folder, output, dicom_ids=dicom_ids, folder_ids=folder_ids).written:
        print(path.resolve())


@app.command()
def track(
    study: StudyArgument,
    patient: Annotated[
        list[str] | None, Option(metavar="ID", help="Only this patient; may be repeated.")
    ] = None,
    settings: SettingsFile = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Match lesions across visits, and propose the missing outlines."""
    tracked = deltarad.track(
        study, patients=patient or None, settings=settings, jobs=jobs, scheduler=scheduler
    )
    print(tracked.summary)
    for path in (tracked.table, tracked.review):
        if path and path.exists():
            print(path.resolve())


@app.command()
def check(
    study: StudyArgument,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Write a page of the outlines here.")
    ] = None,
    preset: Preset = None,
    settings: SettingsFile = None,
    jobs: Jobs = None,
) -> None:
    """List every problem in a study."""
    checked = deltarad.check(study, output, preset=preset, settings=settings, jobs=jobs)
    ready = counted(len(checked.patients), "patient is", "patients are")
    print(f"No problems. {ready} ready, and {len(checked.excluded)} excluded.")


@app.command()
def run(
    study: StudyArgument,
    output: OutputFolder,
    preset: Preset = None,
    settings: SettingsFile = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Take a study from scans to models and a report."""
    finished = deltarad.run(study, output, preset=preset, settings=settings, jobs=jobs, scheduler=scheduler)
    print(finished.report.resolve())


@app.command("report")
def redraw(
    results: Annotated[Path, Argument(metavar="RESULTS", help="A folder that run or fit wrote.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Draw here, and leave RESULTS as it is.")
    ] = None,
    settings: Annotated[
        Path | None,
        Option(metavar="FILE.toml", help="Other [figures] settings, title or labels, kept for next time."),
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Draw a study's report again, without fitting."""
    print(deltarad.redraw(results, output, settings=settings, jobs=jobs).resolve())


@app.command()
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model.json that run or fit wrote.")],
    study: StudyArgument,
    output: OutputFolder,
    jobs: Jobs = None,
) -> None:
    """Score new patients, and validate on any outcomes."""
    predicted = deltarad.predict(model, study, output, jobs=jobs)
    if len(predicted.refused) == len(predicted.pages):
        raise deltarad.InputError(
            "No patient could be scored. The reasons are above, and in predictions.csv."
        )
    logging.getLogger("deltarad").info(f"Every patient is listed in {predicted.index.resolve()}")
    print((predicted.report or output / "predictions.csv").resolve())


@app.command()
def serve(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model.json that was trained on scans.")],
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 8000,
) -> None:
    """Score one patient on a local page."""
    deltarad.serve(model, port=port)


@app.command()
def response(
    study: Annotated[
        Path, Argument(metavar="STUDY", help="A folder with assessments.csv, SDTM tables or dated scans.")
    ],
    output: OutputFolder,
    preset: Preset = None,
    settings: SettingsFile = None,
    jobs: Jobs = None,
) -> None:
    """Derive RECIST 1.1 and iRECIST from lesion measurements."""
    print(deltarad.response(study, output, preset=preset, settings=settings, jobs=jobs).report.resolve())


@app.command()
def extract(
    image: Annotated[Path, Argument(metavar="IMAGE|STUDY", help="A scan, or a study's folder.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.csv", help="The table to write.")],
    mask: Annotated[Path | None, Argument(metavar="[MASK]", help="The scan's lesion mask.")] = None,
    label: Labels = None,
    acquisition: Acquisition = None,
    preset: Preset = None,
    settings: SettingsFile = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Compute features, one row for each lesion."""
    from deltarad.results.lesions import check_feature_file, write_feature_file

    check_feature_file(output)
    if mask:
        from deltarad.execution.starting import start_numba

        start_numba()
    features = deltarad.extract(
        image,
        mask,
        labels=label or (),
        acquisition=acquisition,
        preset=preset,
        settings=settings,
        jobs=jobs,
        scheduler=scheduler,
    )
    write_feature_file(features, output)
    print(output.resolve())


@app.command()
def maps(
    source: Annotated[Path, Argument(metavar="IMAGE|MODEL", help="A scan, or a model.json.")],
    target: Annotated[Path, Argument(metavar="MASK|STUDY", help="The scan's mask, or a study's folder.")],
    output: OutputFolder,
    feature: Annotated[
        list[str] | None, Option(metavar="NAME", help="A feature, family or pattern; may be repeated.")
    ] = None,
    patient: Annotated[str | None, Option(metavar="ID", help="With a model: whose scans to map.")] = None,
    top: Annotated[
        int | None, Option(metavar="N", help="With a model: how many leading features; by default 3.")
    ] = None,
    radius: Annotated[int, Option(metavar="N", help="The voxels either side of a window's centre.")] = 2,
    label: Labels = None,
    acquisition: Acquisition = None,
    preset: Preset = None,
    settings: SettingsFile = None,
) -> None:
    """Show where in a lesion a feature is high or low."""
    mapped = deltarad.maps(
        source,
        target,
        output,
        features=feature or (),
        patient=patient,
        top=top,
        radius=radius,
        labels=label or (),
        acquisition=acquisition,
        preset=preset,
        settings=settings,
    )
    print(mapped.page.resolve())


@app.command()
def fit(
    table: Annotated[Path, Argument(metavar="TABLE", help="CSV or Excel, with one row for each patient.")],
    output: OutputFolder,
    outcome: Annotated[str | None, Option(metavar="COL", help="The outcome's column.")] = None,
    id: Annotated[str | None, Option("--id", metavar="COL", help="The column of patient ids.")] = None,
    event: Annotated[
        str | None, Option(metavar="V", help="The value that is the event, unless that is 1.")
    ] = None,
    time: Annotated[str | None, Option(metavar="COL", help="Times to the outcome, for a Cox model.")] = None,
    ignore: Annotated[list[str] | None, Option(metavar="COL", help="Not a feature; may be repeated.")] = None,
    preset: Preset = None,
    settings: SettingsFile = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit and validate a signature on one wide table."""
    finished = deltarad.fit(
        table,
        output,
        outcome=outcome,
        id=id,
        event=event,
        time=time,
        ignore=ignore or (),
        preset=preset,
        settings=settings,
        jobs=jobs,
        scheduler=scheduler,
    )
    print(finished.report.resolve())
