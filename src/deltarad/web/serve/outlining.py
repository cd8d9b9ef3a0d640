"""Outlining a patient who lacks a mask, in a temporary study that the workbench's viewer works on."""

import secrets
import threading
import time
from base64 import b64encode
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

import pandas as pd

from deltarad.commands.outlining.exporting import ExportedLesion
from deltarad.commands.outlining.session import OutliningSession
from deltarad.criteria.readings import LYMPH_NODE, Role
from deltarad.errors import InputError
from deltarad.imaging.opening import open_mask
from deltarad.modelling.model import Model
from deltarad.study.assessments.entries import is_node
from deltarad.tables.writing import write_csv
from deltarad.web.serve.form import Entries, visits_needed
from deltarad.web.serve.outlines import Outlines
from deltarad.web.serve.scoring import Stored, stored_uploads
from deltarad.web.serve.study_files import as_label

IDLE_SECONDS, IDLE_SECONDS_IF_FULL = 3600, 600
MOST_OPEN = 3
GONE = "These scans are no longer held. Go back to the form, and start outlining again."


@dataclass
class Workspace:
    patient: str
    session: OutliningSession
    cleanup: ExitStack
    used_at: float = field(default_factory=time.monotonic)
    replaced: set[str] = field(default_factory=set)
    """The visits whose mask in the form is one made here."""


class Workspaces:
    """The patients who are being outlined, each under an unguessable key, since there is no login."""

    def __init__(self, model: Model) -> None:
        self._model, self._lock = model, threading.Lock()
        self._open: dict[str, Workspace] = {}

    def open(self, entries: Entries) -> str:
        """Store the uploads as a study until `close`, and return its key. Faulty ones are refused now."""
        if len(self._open) >= MOST_OPEN:
            self.close_idle(IDLE_SECONDS_IF_FULL)
        with ExitStack() as cleanup:
            stored = cleanup.enter_context(stored_uploads(entries))
            _write_study(self._model, entries, stored)
            session = cleanup.enter_context(closing(OutliningSession(stored.folder)))
            for visit in session.overview(entries.patient).visits:
                session.scan(entries.patient, visit.scans[0])
                if visit.faults:
                    raise InputError(*visit.faults)
            with self._lock:
                if len(self._open) >= MOST_OPEN:
                    raise InputError(
                        f"{MOST_OPEN} patients are being outlined already. Finish one with “Next patient”, "
                        "or try again in ten minutes."
                    )
                key = secrets.token_urlsafe(24)
                self._open[key] = Workspace(entries.patient, session, cleanup.pop_all())
        return key

    def get(self, key: str) -> Workspace:
        if (workspace := self._open.get(key)) is None:
            raise InputError(GONE)
        workspace.used_at = time.monotonic()
        return workspace

    def close(self, key: str) -> None:
        if workspace := self._open.pop(key, None):
            workspace.cleanup.close()

    def close_idle(self, seconds: float) -> None:
        for key, workspace in list(self._open.items()):
            if time.monotonic() - workspace.used_at >= seconds:
                self.close(key)


def masks_for_form(workspace: Workspace) -> dict[str, object]:
    """The masks that the form lacks, and its `lesion_list`."""
    export = workspace.session.export(workspace.patient, anew=workspace.replaced)
    workspace.replaced |= set(export.masks)
    masks = {visit: b64encode(content).decode() for visit, content in export.masks.items()}
    return {"masks": masks, "lesions": list(map(_stated, export.lesions))}


def _stated(lesion: ExportedLesion) -> dict[str, object]:
    states = {"state": lesion.states["followup"].word} if lesion.states else {}
    role = "non-target" if lesion.role is Role.NON_TARGET else "target"
    return {**lesion.outlines, **states, "role": role, "node": lesion.is_node}


def _write_study(model: Model, entries: Entries, stored: Stored) -> None:
    assert model.extraction is not None
    rows = []
    for visit in visits_needed(model):
        image, mask = (stored.paths.get(f"{visit}_{kind}") for kind in ("image", "mask"))
        row: dict[str, object] = {"patient": entries.patient, "timepoint": visit, "image": image, "mask": ""}
        row["acquisition"] = entries.texts[f"{visit}_acquisition"]
        lesions = []
        if mask:
            outlines = Outlines(visit, open_mask(mask), entries.texts[f"{visit}_label"])
            outlines.check(entries.texts["baseline_label"] if visit == "followup" else "")
            lesions = [
                {"mask": mask, "label": as_label(name), "lesion": name, "organ": LYMPH_NODE * is_node(name)}
                for name in outlines.names
                if outlines.likely_role(name) != "ignored"
            ]
        rows += [row | lesion for lesion in lesions] or [row]
    stored.row_visits = [str(row["timepoint"]) for row in rows]
    write_csv(pd.DataFrame(rows), stored.folder / "scans.csv")
    (stored.folder / "study.toml").write_text(f"extraction.{model.extraction.kind.setting}", encoding="utf-8")
