"""The hosts that the cookbook names. Start it as own_network.py says."""

import pathlib
import subprocess
import sys

sys.path.append(str(pathlib.Path(__file__).parent.parent / "policy"))
import own_network  # noqa: E402

HOSTS = [
    "api.anthropic.com", "api.openai.com", "generativelanguage.googleapis.com", "github.com",
    "repo.maven.apache.org", "api.example.com", "db.example.com", "docs.example.com",
    "npm.example.com", "api.github.com",
]


class Web(own_network.Handler):
    """Serves the mock's folder, and the repository remote.git in it to whoever logs in."""

    def do_GET(self) -> None:
        self.record()
        file = own_network.FOLDER / self.path[1:]
        if ".git/" in self.path:
            self.receive_push()
        elif file.is_file():
            self.reply(file.read_bytes())
        else:
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.reply(f"hello from {self.headers['Host']}\n".encode(), "text/plain")

    do_POST = do_GET

    def receive_push(self) -> None:
        if "Authorization" not in self.headers:
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic realm=mock")
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        git = ["git", "receive-pack", "--stateless-rpc", str(own_network.FOLDER / "remote.git")]
        if self.command == "GET":
            refs = subprocess.check_output([*git, "--advertise-refs"])
            self.reply(b"001f# service=git-receive-pack\n0000" + refs,
                       "application/x-git-receive-pack-advertisement")
        else:
            pack = self.rfile.read(int(self.headers["Content-Length"]))
            self.reply(subprocess.check_output(git, input=pack),
                       "application/x-git-receive-pack-result")


own_network.serve_and_run(Web, HOSTS, 443)
