"""Which patients train the network, which tune it, and which are kept for the published figures."""

import hashlib

# Every lung cancer that has its surroundings is held out. This is the one that Radiogenomics shares.
HELD_OUT_RADIOGENOMICS = ("R01-001",)
SARCOMAS = tuple(f"STS_{number:03}" for number in (1, 3, 6, 8, 10, 12, 15, 19, 25, 35, 41, 43))


def _lot(patient: str) -> float:
    """A number from 0 to 1 that the name fixes, so that nobody chooses the easy patients."""
    return int.from_bytes(hashlib.sha256(patient.encode()).digest()[:4]) / 2**32


HELD_OUT_SARCOMAS = tuple(sorted(sorted(SARCOMAS, key=_lot)[:6]))
TRAINING_SARCOMAS = tuple(name for name in SARCOMAS if name not in HELD_OUT_SARCOMAS)


def lidc_part(patient: str) -> str:
    lot = _lot(patient)
    return "held out" if lot < 0.25 else "tuning" if lot < 0.37 else "training"
