"""Every file that opening an image or a mask may read."""

from pathlib import Path

from deltarad.imaging.masks.label_maps import snap_files
from deltarad.imaging.readers.archive import list_members, split_archive
from deltarad.imaging.readers.layout import data_file
from deltarad.imaging.readers.sources import ITK_READERS, image_suffix, is_image_file


def files_behind(path: Path, *, is_mask: bool) -> list[Path] | None:
    """The files that opening `path` may read, of which some need not exist.

    Return None where they cannot be told, as for a header that lists its slices' files.
    """
    if inside := split_archive(path):
        return [inside[0]]
    if not is_image_file(path):
        files = [member.path for member in list_members(path)]
        # One slice stands for the series around it.
        is_slice = len(files) == 1 and not is_mask
        return [member.path for member in list_members(files[0].parent)] if is_slice else files
    files, suffix = [path, *(snap_files(path) if is_mask else ())], image_suffix(path)
    if suffix == ".hdr":
        return [*files, *(path.with_suffix(other) for other in (".img", ".img.gz", ".IMG", ".IMG.GZ"))]
    if (kind := ITK_READERS.get(suffix)) in ("NrrdImageIO", "MetaImageIO"):
        data = data_file(path, nrrd=kind == "NrrdImageIO")
        return [*files, data] if data.is_file() else None
    return files
