"""Picks programs for an image out of a tree of unpacked Debian packages, of any architecture."""

import os
import re
import subprocess
from pathlib import Path

from store import Files


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root

    def real(self, path: str) -> Path:
        """Follows links without leaving the tree."""
        while (self.root / path.lstrip("/")).is_symlink():
            path = os.path.join(os.path.dirname(path), os.readlink(self.root / path.lstrip("/")))
        return self.root / path.lstrip("/")

    def find(self, *patterns: str) -> list[str]:
        return sorted("/" + str(path.relative_to(self.root)) for pattern in patterns for path in self.root.glob(pattern))

    def libraries(self, program: Path) -> Files:
        """The loader and every shared library that a program needs."""
        files: Files = {}
        pending = [program]
        while pending:
            command = ["readelf", "--wide", "--dynamic", "--segments", *map(str, pending)]
            listing = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)  # it grumbles at conda-forge's
            paths = re.findall(r"interpreter: (\S+)]", listing)
            for name in set(re.findall(r"Shared library: \[(\S+)]", listing)):
                paths.append(self.find(f"lib/*-linux-gnu/{name}", f"usr/lib/*-linux-gnu/{name}")[0])
            new = {path: self.real(path) for path in sorted(paths) if path not in files}
            files |= new
            pending = list(new.values())
        return files

    def programs(self, *paths: str) -> Files:
        files: Files = {}
        for path in paths:
            files |= {path: self.real(path)} | self.libraries(self.real(path))
        return files

    def iptables(self) -> Files:
        """Both kinds, since pod networks look for the one that the host uses."""
        files = self.programs("/usr/sbin/xtables-nft-multi", "/usr/sbin/xtables-legacy-multi")
        files |= self.programs(*self.find("usr/lib/*/xtables/*.so"))
        for suffix, kind in (("", "nft"), ("-nft", "nft"), ("-legacy", "legacy")):
            for family in ("iptables", "ip6tables"):
                files |= {f"/usr/sbin/{family}{suffix}{verb}": f"xtables-{kind}-multi" for verb in ("", "-save", "-restore")}
        return files
