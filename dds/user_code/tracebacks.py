"""Errors from users' code, in one line and without the machine's folders."""

import os
import re
import traceback
from pathlib import Path

from dds.errors import InputError, RuleError

_DDS = str(Path(__file__).parents[1]) + os.sep
_PYTHON = str(Path(os.__file__).parent) + os.sep
_ROOT = r"(?:[A-Za-z]:|\\)?[\\/]"
# Only between quotes can a folder's name be known to go on after a space.
_FOLDER = re.compile(rf"""(?<=["']){_ROOT}[^"'\n]*[\\/]|(?<![^\s(\[=]){_ROOT}[^\s"']*\w[\\/]""")


def is_installed(path: object) -> bool:
    """Whether a file lies where pip puts libraries: in site-packages or dist-packages."""
    return any(f"{kind}-packages{os.sep}" in str(path) for kind in ("site", "dist"))


def is_users(path: str) -> bool:
    """Whether a file is no part of DDS, of Python or of a library."""
    return not (path.startswith((_DDS, _PYTHON)) or is_installed(path))


def error_line(error: BaseException) -> str:
    """One line on an error, with the last place in the user's code that it passed through, and its last note."""
    if isinstance(error, InputError | RuleError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if is_users(frame.filename)]
    frame = ([each for each in own if each.filename.endswith(".py")] or own or frames)[-1]
    texts = [str(error), *getattr(error, "__notes__", [])[-1:]]
    message = ". ".join(filter(None, (str(text).strip().partition("\n")[0][:300] for text in texts)))
    return ": ".join(filter(None, [f"{Path(frame.filename).name}:{frame.lineno}", type(error).__name__, message]))


def without_machine_paths(text: str) -> str:
    """Shorten each absolute path to its part within the working folder or a library, or else to the file's name."""
    text = text.replace(_DDS, f"dds{os.sep}")
    if Path.cwd().name:
        text = re.sub(rf"(?<![\w./\\-]){re.escape(f'{Path.cwd()}{os.sep}')}", "", text)
    return _FOLDER.sub(lambda folder: folder[0].partition(f"-packages{os.sep}")[2] * is_installed(folder[0]), text)
