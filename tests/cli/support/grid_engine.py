"""A real Grid Engine of one node, with 8 slots and the parallel environment `shm`.
Debian's packages are only unpacked: installing them would bring in a mail server."""
import os
import re
import subprocess

import pytest
from daemons import Daemons

PACKAGES = ["gridengine-client", "gridengine-common", "gridengine-exec", "gridengine-master",
            "libjemalloc2"]


def with_settings(text, **settings):
    for key, value in settings.items():
        text, count = re.subn(rf"^{key}\s.*", f"{key} {value}", text, flags=re.M)
        assert count == 1, key
    return text


class GridEngine(Daemons):
    TOOLS = ("apt-get", "dpkg-deb", "hostname")

    def configure(self):
        folder = self.folder
        if subprocess.run(["apt-get", "-qq", "download", *PACKAGES], cwd=folder,
                          capture_output=True).returncode:
            pytest.skip("cannot download Grid Engine")
        for package in folder.glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, folder], check=True)
        self.bin, self.share = folder / "usr/lib/gridengine", folder / "usr/share/gridengine"
        for name in "default/common", "spool", "qmaster/job_scripts", "execd", "bin", "lib":
            (folder / name).mkdir(parents=True, exist_ok=True)
        for link in (folder / "var/lib/gridengine/bin").iterdir():
            for name in "bin", "lib":
                (folder / name / link.name).symlink_to(self.bin)
        common = folder / "default/common"
        (common / "act_qmaster").write_text("localhost\n")
        (common / "bootstrap").write_text(with_settings(
            (self.share / "default-bootstrap").read_text(), admin_user="none", ignore_fqdn="true",
            spooling_params=folder / "spool", binary_path=folder / "bin",
            qmaster_spool_dir=folder / "qmaster"))
        (folder / "global").write_text(with_settings(
            (self.share / "default-configuration").read_text(), execd_spool_dir=folder / "execd",
            mailer="/bin/true", load_report_time="00:00:01", login_shells="none",
            shell_start_mode="unix_behavior", execd_params="INHERIT_ENV=false"))
        for path in folder / "default", common, *common.iterdir(), folder / "execd":
            path.chmod(0o755)
        libraries = [self.bin, *(path.parent for path in folder.glob("usr/lib/*/libjemalloc.so.2"))]
        self.variables = dict(SGE_ROOT=str(folder), SGE_CELL="default", SGE_QMASTER_PORT="6444",
                              SGE_EXECD_PORT="6445", SGE_ND="1",
                              LD_LIBRARY_PATH=os.pathsep.join(map(str, libraries)))

    def load(self, option, text):
        (self.folder / "object").write_text(text + "\n")
        self.administer(self.bin / "qconf", option, self.folder / "object", check=True)

    def show(self, *words):
        return self.administer(self.bin / "qconf", *words).replace("\\\n", "")

    def start(self):
        resources = self.share / "util/resources"
        # Debian's build loads its spooling library from /usr/lib/gridengine alone.
        as_installed = ("unshare", "--mount", "sh", "-c", "mount -t overlay overlay -o "
                        f'lowerdir={self.folder}/usr/lib:/usr/lib /usr/lib && exec "$@"', "sh")
        for words in [("hostname", "localhost"),
                      (self.bin / "spoolinit", "berkeleydb", "libspoolb", self.folder / "spool",
                       "init"),
                      *((self.bin / "spooldefaults.bin", *each) for each in [
                          ("configuration", self.folder / "global"),
                          ("complexes", resources / "centry"),
                          ("usersets", resources / "usersets"), ("managers", "root")])]:
            self.administer(*as_installed, *words, check=True)
        self.start_daemon(*as_installed, self.bin / "sge_qmaster")
        self.wait_for(lambda: self.show("-sh"))
        self.show("-as", "localhost")
        self.load("-Msconf", with_settings(self.show("-ssconf"), schedule_interval="0:0:1"))
        self.load("-Ap", with_settings((resources / "pe/smp").read_text(), pe_name="shm"))
        self.start_daemon(self.bin / "sge_execd")
        self.wait_for(lambda: self.show("-sel"))
        self.load("-Aq", with_settings(self.show("-sq"), qname="q", hostlist="localhost", slots=8,
                                       pe_list="shm", load_thresholds="NONE", shell="/bin/sh",
                                       shell_start_mode="unix_behavior"))

    def cancel_all(self):
        self.administer(self.bin / "qdel", "-u", "*")
