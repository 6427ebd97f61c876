"""Fetches QEMU, a kernel and BusyBox from Debian into a folder, and installs nothing."""

import fcntl
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

SUITE = "trixie"
QEMU_SUITE = f"{SUITE}-backports"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
# Changing what is fetched changes this, and so older folders are made again.
EDITION = "1"
# Of the kernel's modules. The rest are for hardware that the guest does not have.
MODULES = (
    *("crypto", "lib", "net", "virt", "fs/9p", "fs/netfs", "fs/overlayfs", "drivers/vfio"),
    *("drivers/virtio", "drivers/char", "drivers/iommu", "drivers/net/*.ko*"),
)
NEEDED = (
    "The guest needs QEMU 10.1 or later, with the device vfio-user-pci. It is fetched with apt\n"
    f"from Debian's {QEMU_SUITE}, and a kernel from {SUITE}. Outside Debian, install\n"
    "debian-archive-keyring and set MRC_DEBIAN_MIRROR to a mirror's address. MRC_QEMU names a\n"
    "qemu-system-x86_64 of your own."
)


class GuestError(Exception):
    """Its message is for the user."""


def output_of(*words: str | Path, env: dict[str, str] | None = None) -> str:
    try:
        done = subprocess.run(
            words, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )
    except OSError as error:
        raise GuestError(f"cannot run {words[0]}: {error.strerror}") from error
    if done.returncode != 0:
        raise GuestError(f"{Path(words[0]).name} failed: {done.stderr.strip()}")
    return done.stdout


def mirror() -> str:
    """The one that this machine's own packages come from."""
    if chosen := os.environ.get("MRC_DEBIAN_MIRROR"):
        return chosen
    ask = ("apt-get", "indextargets", "--format", "$(REPO_URI)")
    found = output_of(*ask, "Label: Debian").split()
    # A machine that has never fetched its lists knows only the addresses.
    found += [uri for uri in output_of(*ask, "--no-release-info").split() if "/debian/" in uri]
    if not found:
        raise GuestError("this machine's apt has no Debian mirror")
    return found[0]


class Apt:
    """An apt that has lists of its own, and believes that nothing is installed."""

    def __init__(self, folder: Path) -> None:
        self.archives = folder / "archives"
        for each in ("lists/partial", "archives/partial", "none"):
            (folder / each).mkdir(parents=True)
        (folder / "status").touch()
        source = f"deb [arch=amd64 signed-by={KEYRING}] {mirror()}"
        (folder / "sources.list").write_text(f"{source} {SUITE} main\n{source} {QEMU_SUITE} main\n")
        # The machine's settings still say how to reach the mirror, but its hooks must not run.
        settings = {
            "Dir::Etc::SourceList": folder / "sources.list",
            "Dir::Etc::SourceParts": folder / "none",
            "Dir::Etc::Preferences": folder / "status",
            "Dir::Etc::PreferencesParts": folder / "none",
            "Dir::State": folder,
            "Dir::State::Lists": folder / "lists",
            "Dir::State::status": folder / "status",
            "Dir::Cache": folder,
            "Dir::Cache::Archives": self.archives,
            "Dir::Cache::pkgcache": folder / "packages.bin",
            "Dir::Log": folder,
            "APT::Default-Release": "",
            "APT::Install-Recommends": "false",
            "Acquire::GzipIndexes": "false",
            "Acquire::Languages": "none",
            "Acquire::Retries": "3",
            "Debug::NoLocking": "true",
        }
        cleared = ("APT::Update", "APT::Install", "DPkg", "Acquire::IndexTargets::deb::DEP-11")
        self.settings = folder / "apt.conf"
        self.settings.write_text(
            "".join(f"#clear {name};\n" for name in cleared)
            + "".join(f'{name} "{value}";\n' for name, value in settings.items())
        )
        output_of("apt-get", "-c", self.settings, "update", "--error-on=any")

    def kernel_package(self) -> str:
        words = output_of("apt-cache", "-c", self.settings, "depends", "linux-image-amd64").split()
        return next(word for word in words[1:] if word.startswith("linux-image-"))

    def download(self, *request: str) -> list[Path]:
        """The packages, with all that they depend on."""
        for earlier in self.archives.glob("*.deb"):
            earlier.unlink()
        output_of("apt-get", "-c", self.settings, "install", "--download-only", "-y", *request)
        return sorted(self.archives.glob("*.deb"))

    def download_alone(self, package: str) -> Path:
        output_of("env", "-C", self.archives, "apt-get", "-c", self.settings, "download", package)
        return next(self.archives.glob(f"{package}_*.deb"))


def unpack(package: Path, folder: Path, *patterns: str) -> None:
    folder.mkdir(exist_ok=True)
    script = 'dpkg-deb --fsys-tarfile "$1" | tar -x --no-same-owner -C "$2" --wildcards "${@:3}"'
    output_of("bash", "-o", "pipefail", "-c", script, "unpack", package, folder, *patterns)


@dataclass(frozen=True)
class Kit:
    folder: Path

    @property
    def kernel(self) -> Path:
        return next(self.folder.glob("linux/boot/vmlinuz-*"))

    @property
    def modules(self) -> Path:
        """It holds one folder, which is named for the kernel's release."""
        return self.folder / "linux/usr/lib/modules"

    @property
    def busybox(self) -> Path:
        return self.folder / "linux/usr/bin/busybox"

    def qemu(self) -> tuple[list[str | Path], dict[str, str]]:
        """The start of its command line, and its environment."""
        env = {name: value for name, value in os.environ.items() if not name.startswith("LD_")}
        if own := os.environ.get("MRC_QEMU"):
            return [own], env
        # It is of a newer Debian than the machine may be, so it has its own loader and libraries.
        usr = self.folder / "qemu/usr"
        libraries = usr / "lib/x86_64-linux-gnu"
        loader: list[str | Path] = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
        firmware: list[str | Path] = ["-L", usr / "share/qemu", "-L", usr / "share/seabios"]
        env["QEMU_MODULE_DIR"] = str(libraries / "qemu")
        return [*loader, usr / "bin/qemu-system-x86_64", *firmware], env

    def fetch(self) -> None:
        """Fetches what is missing, and checks that QEMU is fit."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with (self.folder / "lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                self._fetch_missing()
            words, env = self.qemu()
            if '"vfio-user-pci"' not in output_of(*words, "-device", "help", env=env):
                raise GuestError("this QEMU has no vfio-user-pci")
        except GuestError as error:
            raise GuestError(f"{error}\n{NEEDED}") from error

    def _fetch_missing(self) -> None:
        parts = {"linux": self._fetch_linux}
        if not os.environ.get("MRC_QEMU"):
            parts["qemu"] = self._fetch_qemu
        missing = [name for name in parts if not (self.folder / name / EDITION).exists()]
        if not missing:
            return
        print(f"vm: fetching {' and '.join(missing)} into {self.folder}", file=sys.stderr)
        for name in ("apt", *missing):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        apt = Apt(self.folder / "apt")
        for name in missing:
            parts[name](apt)
            (self.folder / name / EDITION).touch()
        shutil.rmtree(self.folder / "apt")

    def _fetch_qemu(self, apt: Apt) -> None:
        wanted = ("lib", "qemu-system", "seabios", "zlib")
        for package in apt.download("-t", QEMU_SUITE, "qemu-system-x86"):
            if package.name.startswith(wanted):
                unpack(package, self.folder / "qemu")

    def _fetch_linux(self, apt: Apt) -> None:
        linux = self.folder / "linux"
        unpack(apt.download_alone("busybox-static"), linux, "./usr/bin/busybox")
        kept = [f"./usr/lib/modules/*/kernel/{each}" for each in MODULES]
        kept += ["./usr/lib/modules/*/modules.builtin", "./boot/vmlinuz-*"]
        unpack(apt.download_alone(apt.kernel_package()), linux, "--no-wildcards-match-slash", *kept)
        (linux / "lib").symlink_to("usr/lib")
        output_of(self.busybox, "depmod", "-b", linux, next(self.modules.iterdir()).name)
