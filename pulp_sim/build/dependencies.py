"""Which files decide what a compile produces. The compiler's own list leaves some out."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from pulp_sim.build import flags, tools
from pulp_sim.build.compiler import Compiler
from pulp_sim.support.files import KERNELS, TOOLCHAIN

# The assembler reads these files, under names that macros may have put together.
ASSEMBLER_READS = re.compile(rb"incbin|\.include\b", re.IGNORECASE)
_ASKS_FOR_HEADER = re.compile(rb'__has_(?:include|include_next|embed)\s*\(\s*(?:["<]([^">\n]+)[">])?')


def content_of(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:  # noqa: PTH123 (a Path takes longer to make than a header to read)
            return file.read()
    except OSError:
        return None


class Dependencies:
    """Of one compile, from the make rule that the compiler wrote."""

    def __init__(self, source: str, compiler: Compiler, options: Sequence[str], rule: bytes) -> None:
        words = re.findall(r"(?:\\[ #]|[^ \n])+", os.fsdecode(rule).replace("\\\n", " ").partition(":")[2])
        paths = [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]
        self._compiler, self._options = compiler, options
        self._all = [path for path in dict.fromkeys([source, *paths]) if Path(path).exists()]
        # A make rule cannot spell every path. One with a backslash is even written as another path.
        spelt = all(Path(path).exists() for path in paths)
        self._are_spelt = spelt and not any("\\" in text for text in (source, *flags.search_path(options)))
        # The headers that come with the bundled compiler are pinned with it.
        self.read = [path for path in self._all if not path.startswith(str(tools.zig_library()))]
        self.users = tuple(
            path for path in self.read if not path.startswith((str(TOOLCHAIN), compiler.headers))
        )
        self.text = b"\n".join(
            [*(content_of(path) or b"" for path in self.users), *map(os.fsencode, options)]
        )
        self._asked_for = [os.fsdecode(name) for name in _ASKS_FOR_HEADER.findall(self.text)]

    @property
    def are_known(self) -> bool:
        """If they are not, the result must not be cached."""
        return self._are_spelt and all(self._asked_for) and not ASSEMBLER_READS.search(self.text)

    def watched(self) -> list[str]:
        """The files that were read or that flags name, and each place where a new header would be found."""
        folders = [*flags.search_path(self._options), *dict.fromkeys(str(Path(p).parent) for p in self.users)]
        folders = [folder for folder in folders if not folder.startswith(str(KERNELS))]
        homes = [f"{folder}/" for folder in (*folders, *flags.system_folders(self._compiler))]
        names = {path.removeprefix(home) for path in self._all[1:] for home in homes if path.startswith(home)}
        places = [str(Path(folder, name)) for folder in folders for name in names.union(self._asked_for)]
        parts = [part for option in self._options for part in re.split("[=,@]", option)]
        return sorted({*self.read, *places, *(part for part in parts if os.path.isfile(Path("/", part)))})  # noqa: PTH113 (it takes any text)
