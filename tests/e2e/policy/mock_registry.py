"""mock_registry.py FOLDER COMMAND...: http://registry.test has a few tiny packages for each tool."""

import base64
import gzip
import hashlib
import io
import json
import subprocess
import tarfile
import zipfile

from own_network import FOLDER, Handler, serve_and_run

URL = "http://registry.test"
FILES: dict[str, bytes] = {}


def tarball(members: dict[str, str | bytes]) -> bytes:
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, text in members.items():
            content = text.encode() if isinstance(text, str) else text
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return gzip.compress(data.getvalue(), mtime=0)


def zipped(members: dict[str, str]) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return data.getvalue()


def add_npm_package(name: str) -> None:
    manifest = {"name": name, "version": "1.0.0"}
    code = f"module.exports = '{name} works'"
    data = tarball({"package/package.json": json.dumps(manifest), "package/index.js": code})
    path = f"/npm/{name}/-/{name}-1.0.0.tgz"
    dist = {
        "tarball": URL + path,
        "shasum": hashlib.sha1(data).hexdigest(),
        "integrity": "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode(),
    }
    FILES[path] = data
    FILES[f"/npm/{name}"] = json.dumps({
        "name": name,
        "dist-tags": {"latest": "1.0.0"},
        "time": {"1.0.0": "2020-01-01T00:00:00Z"},
        "versions": {"1.0.0": manifest | {"dist": dist}},
    }).encode()


def add_crate() -> None:
    """The index is a git repository in FOLDER, which every version of cargo can read."""
    data = tarball({
        "dep-1.0.0/Cargo.toml": "[package]\nname = 'dep'\nversion = '1.0.0'\n",
        "dep-1.0.0/src/lib.rs": 'pub const SAYS: &str = "dep works";',
    })
    FILES["/crates/dep/1.0.0/download"] = data
    index = FOLDER / "index"
    if index.exists():
        return
    (index / "3/d").mkdir(parents=True)
    (index / "config.json").write_text(json.dumps({"dl": URL + "/crates"}))
    entry = {"name": "dep", "vers": "1.0.0", "deps": [], "features": {}, "yanked": False}
    (index / "3/d/dep").write_text(json.dumps(entry | {"cksum": hashlib.sha256(data).hexdigest()}))
    for words in (["init", "-q", "-b", "master"], ["add", "."], ["commit", "-qm", "index"]):
        subprocess.run(["git", *words], cwd=index, check=True)


def add_go_module() -> None:
    module = "module dep.test/dep\n"
    start = "/go/dep.test/dep/@v/"
    FILES[start + "list"] = b"v1.0.0\n"
    FILES[start + "v1.0.0.info"] = b'{"Version": "v1.0.0"}'
    FILES[start + "v1.0.0.mod"] = module.encode()
    FILES[start + "v1.0.0.zip"] = zipped({
        "dep.test/dep@v1.0.0/go.mod": module,
        "dep.test/dep@v1.0.0/dep.go": 'package dep\nconst Says = "dep works"\n',
    })


def add_maven_parent() -> None:
    pom = b"""<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId>
        <artifactId>dep</artifactId><version>1</version><packaging>pom</packaging></project>"""
    FILES["/maven/test/dep/1/dep-1.pom"] = pom
    FILES["/maven/test/dep/1/dep-1.pom.sha1"] = hashlib.sha1(pom).hexdigest().encode()


def add_wheel() -> None:
    name = "dep-1-py3-none-any.whl"
    FILES["/pypi/dep/"] = f'<!DOCTYPE html><a href="/pypi/{name}">{name}</a>'.encode()
    FILES["/pypi/" + name] = zipped({
        "dep.py": "print('dep works')\ndef main(): pass",
        "dep-1.dist-info/entry_points.txt": "[console_scripts]\ndep = dep:main\n",
        "dep-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: dep\nVersion: 1\n",
        "dep-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "dep-1.dist-info/RECORD": "",
    })


def add_gem() -> None:
    metadata = """--- !ruby/object:Gem::Specification
name: dep
version: !ruby/object:Gem::Version {version: 1.0.0}
platform: ruby
authors: [test]
date: 2020-01-01 00:00:00 Z
dependencies: []
files: [lib/dep.rb]
require_paths: [lib]
specification_version: 4
summary: dep
"""
    data = gzip.decompress(tarball({
        "metadata.gz": gzip.compress(metadata.encode(), mtime=0),
        "data.tar.gz": tarball({"lib/dep.rb": "puts 'dep works'"}),
    }))
    info = f"---\n1.0.0 |checksum:{hashlib.sha256(data).hexdigest()}\n".encode()
    FILES["/gems/gems/dep-1.0.0.gem"] = data
    FILES["/gems/info/dep"] = info
    FILES["/gems/versions"] = f"---\ndep 1.0.0 {hashlib.md5(info).hexdigest()}\n".encode()


def add_composer_package() -> None:
    FILES["/composer/dep.tar"] = gzip.decompress(tarball({"dep.php": "dep works"}))
    dist = {"type": "tar", "url": URL + "/composer/dep.tar"}
    package = {"name": "test/dep", "version": "1.0.0", "dist": dist}
    index = {"packages": {"test/dep": {"1.0.0": package}}}
    FILES["/composer/packages.json"] = json.dumps(index).encode()


def add_nuget_package() -> None:
    resource = {"@id": URL + "/nuget/", "@type": "PackageBaseAddress/3.0.0"}
    FILES["/nuget/index.json"] = json.dumps({"version": "3.0.0", "resources": [resource]}).encode()
    FILES["/nuget/dep/index.json"] = b'{"versions": ["1.0.0"]}'
    FILES["/nuget/dep/1.0.0/dep.1.0.0.nupkg"] = zipped({
        "dep.nuspec": "<package><metadata><id>dep</id><version>1.0.0</version></metadata></package>",
        "says": "dep works",
    })


class Registry(Handler):
    def do_GET(self) -> None:
        self.record()
        kind = "text/html" if self.path.endswith("/") else "application/json"
        self.reply(FILES.get(self.path, b"{}"), kind, 200 if self.path in FILES else 404)

    do_HEAD = do_GET


add_npm_package("dep")
add_npm_package("other")
add_crate()
add_go_module()
add_maven_parent()
add_wheel()
add_gem()
add_composer_package()
add_nuget_package()
serve_and_run(Registry, ["registry.test"], 80)
