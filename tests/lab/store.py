"""Writes images straight into a docker-registry store."""

import gzip
import hashlib
import io
import json
import tarfile
from dataclasses import dataclass
from pathlib import Path

INDEX = "application/vnd.oci.image.index.v1+json"
MANIFEST = "application/vnd.oci.image.manifest.v1+json"
# A path in the image -> the file to copy, a link's target, or None for a folder that anyone may write to.
Files = dict[str, Path | str | None]
Descriptor = dict[str, object]


@dataclass
class Image:
    files: Files
    entrypoint: list[str] | None = None
    command: list[str] | None = None
    user: str = ""
    arch: str = "amd64"


def write(path: Path, data: bytes) -> None:
    """Writes by rename, so that an interrupted run leaves no partial file in the store."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".new")
    partial.write_bytes(data)
    partial.replace(path)


def layer_of(files: Files) -> bytes:
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as tar:
        for path, source in files.items():
            entry = tarfile.TarInfo(path.lstrip("/"))
            entry.mode = 0o755
            data = b""
            if source is None:
                entry.type, entry.mode = tarfile.DIRTYPE, 0o1777
            elif isinstance(source, str):
                entry.type, entry.linkname = tarfile.SYMTYPE, source
            else:
                data = source.read_bytes()
                entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return layer.getvalue()


class Store:
    def __init__(self, folder: Path) -> None:
        self.root = folder / "docker/registry/v2"

    def blob_path(self, digest: str) -> Path:
        return self.root / f"blobs/sha256/{digest[:2]}/{digest}/data"

    def blob(self, repository: str, data: bytes, media_type: str) -> Descriptor:
        digest = hashlib.sha256(data).hexdigest()
        links = "_manifests/revisions" if media_type in (INDEX, MANIFEST) else "_layers"
        write(self.blob_path(digest), data)
        write(self.root / f"repositories/{repository}/{links}/sha256/{digest}/link", f"sha256:{digest}".encode())
        return {"mediaType": media_type, "digest": f"sha256:{digest}", "size": len(data)}

    def add(self, name: str, image: Image) -> None:
        """Puts the image in the tag's index, unless it is there already and was made from the same files."""
        repository, tag = name.split(":")
        current = self.root / f"repositories/{repository}/_manifests/tags/{tag}/current/link"
        listed = []
        if current.exists():
            listed = json.loads(self.blob_path(current.read_text().split(":")[1]).read_bytes()).get("manifests", [])
        times = [source.stat().st_mtime for source in image.files.values() if isinstance(source, Path)]
        annotations = {"recipe": hashlib.sha256(repr((image, times)).encode()).hexdigest()}
        if any(entry["annotations"] == annotations for entry in listed):
            return
        platform = {"architecture": image.arch, "os": "linux"}
        added = self.manifest(repository, image) | {"platform": platform, "annotations": annotations}
        manifests = [entry for entry in listed if entry["platform"] != platform] + [added]
        index = {"schemaVersion": 2, "mediaType": INDEX, "manifests": manifests}
        write(current, str(self.blob(repository, json.dumps(index).encode(), INDEX)["digest"]).encode())

    def manifest(self, repository: str, image: Image) -> Descriptor:
        layer = layer_of(image.files)
        path = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        config = {
            "architecture": image.arch,
            "os": "linux",
            "config": {"Env": [path], "Entrypoint": image.entrypoint, "Cmd": image.command, "User": image.user},
            "rootfs": {"type": "layers", "diff_ids": ["sha256:" + hashlib.sha256(layer).hexdigest()]},
        }
        manifest = {
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": self.blob(repository, json.dumps(config).encode(), "application/vnd.oci.image.config.v1+json"),
            "layers": [self.blob(repository, gzip.compress(layer, 1), "application/vnd.oci.image.layer.v1.tar+gzip")],
        }
        return self.blob(repository, json.dumps(manifest).encode(), MANIFEST)
