"""Boots the guest, and joins the command's streams to this process's own."""

import contextlib
import json
import os
import shlex
import shutil
import socket
import subprocess
import threading
from dataclasses import dataclass, field
from pathlib import Path

from .kit import GuestError, Kit, output_of

FIRST_SLOT = 5
BOOT_MODULES = ("9pnet_virtio", "9p", "overlay")
STREAMS = ("stdin", "stdout", "stderr", "status")
# Before a command: it ends with this script, even if that is killed.
ENDS_WITH_US = ("setpriv", "--pdeathsig", "TERM")
KERNEL_OPTIONS = (
    "console=ttyS0 quiet panic=-1 intel_iommu=on mitigations=off no_timer_check tsc=reliable"
    " cryptomgr.notests nosoftlockup rcupdate.rcu_cpu_stall_suppress=1"
    # So that a region may have any number of neighbours.
    " vfio_iommu_type1.dma_entry_limit=1048576"
)


def function_address(index: int) -> str:
    return f"0000:00:{FIRST_SLOT + index:02x}.0"


def escaped(path: Path) -> str:
    """For a value among QEMU's options."""
    return str(path).replace(",", ",,")


@dataclass
class Machine:
    kit: Kit
    folder: Path
    """For this run's own files."""
    command: list[str]
    environment: dict[str, str]
    memory_mib: int
    processors: int
    modules: list[str]
    shares: list[Path]
    functions: list[Path] = field(default_factory=list)
    """Their sockets."""

    def _boot_modules(self) -> list[Path]:
        """Each after those that it needs."""
        release = next(self.kit.modules.iterdir())
        needs: dict[str, list[str]] = {}
        for line in (release / "modules.dep").read_text().splitlines():
            module, _, rest = line.partition(":")
            needs[module] = rest.split()

        def in_order(module: str) -> list[str]:
            return [*(each for needed in needs[module] for each in in_order(needed)), module]

        wanted = [each for each in needs if Path(each).name.split(".")[0] in BOOT_MODULES]
        ordered = dict.fromkeys(each for module in wanted for each in in_order(module))
        return [release / each for each in ordered]

    def _write_initramfs(self) -> Path:
        root = self.folder / "initramfs"
        for each in ("bin", "modules"):
            (root / each).mkdir(parents=True)
        shutil.copy(self.kit.busybox, root / "bin")
        shutil.copy(Path(__file__).with_name("init"), root)
        (root / "init").chmod(0o755)
        for place, module in enumerate(self._boot_modules()):
            shutil.copy(module, root / f"modules/{place:02}-{module.name}")

        vfio = ["vfio-pci", "vfio_iommu_type1"] if self.functions else []
        settings = {
            "modules": str(self.kit.modules),
            "wanted_modules": " ".join(["tun", *vfio, *self.modules]),
            "functions": " ".join(map(function_address, range(len(self.functions)))),
        }
        job = "".join(f"{name}={shlex.quote(value)}\n" for name, value in settings.items())
        job += shlex.join(["set", "--", *map(str, self.shares)])
        (root / "job").write_bytes(os.fsencode(job))
        variables = [f"{name}={value}" for name, value in self.environment.items()]
        command = shlex.join(["/usr/bin/env", "-i", "-C", os.getcwd(), *variables, *self.command])
        (root / "command").write_bytes(os.fsencode(f"exec {command}"))

        script = 'cd "$1" && find . | "$2" cpio -o -H newc -R 0:0 >../initramfs.cpio'
        output_of("sh", "-c", script, "sh", root, self.kit.busybox)
        return self.folder / "initramfs.cpio"

    def _options(self, ports: dict[str, int]) -> list[str | Path]:
        size = f"{self.memory_mib}M"
        options: list[str | Path] = [
            *("-machine", "q35,memory-backend=ram,sata=off,smbus=off,i8042=off", "-accel", "tcg"),
            *("-cpu", "max,la57=off", "-smp", str(self.processors), "-m", size),
            *("-object", f"memory-backend-memfd,id=ram,size={size},share=on"),
            *("-nodefaults", "-no-user-config", "-nic", "none", "-display", "none", "-no-reboot"),
            *("-chardev", f"file,id=console,path={escaped(self.folder / 'console')}"),
            *("-serial", "chardev:console"),
            *("-kernel", self.kit.kernel, "-initrd", self._write_initramfs()),
            *("-append", KERNEL_OPTIONS),
            # It must come before every PCI device.
            *("-device", "intel-iommu,intremap=on,caching-mode=on"),
        ]
        for index, path in enumerate(self.functions):
            device = {
                "driver": "vfio-user-pci",
                "addr": f"{FIRST_SLOT + index:02x}.0",
                "socket": {"type": "unix", "path": str(path)},
                # A busy machine is no reason to give up on the function.
                "x-msg-timeout": 600_000,
            }
            options += ["-device", json.dumps(device)]
        exports = {"host": "/,readonly=on"}
        exports |= {f"share{index}": escaped(path) for index, path in enumerate(self.shares)}
        for tag, path_option in exports.items():
            access = "security_model=none,multidevs=remap"
            options += ["-fsdev", f"local,id={tag},{access},path={path_option}"]
            options += ["-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag}"]
        options += ["-device", "virtio-serial-pci,max_ports=5"]
        for name, descriptor in ports.items():
            options += ["-chardev", f"socket,id={name},fd={descriptor}"]
            options += ["-device", f"virtserialport,chardev={name},name={name}"]
        return options

    def run(self, server: "subprocess.Popen[bytes] | None") -> int:
        """Returns the command's status. The guest is ended if its server ends first."""
        pairs = {name: socket.socketpair() for name in STREAMS}
        ours = {name: pair[0] for name, pair in pairs.items()}
        theirs = {name: pair[1].fileno() for name, pair in pairs.items()}
        words, env = self.kit.qemu()
        with subprocess.Popen(
            [*ENDS_WITH_US, *words, *self._options(theirs)],
            env=env,
            stdin=subprocess.DEVNULL,
            pass_fds=list(theirs.values()),
            start_new_session=True,
        ) as qemu:
            try:
                for pair in pairs.values():
                    pair[1].close()
                status = _attend(qemu, ours, server)
            finally:
                qemu.kill()
        if status:
            return int(status)
        if server is not None and server.poll() is not None:
            raise GuestError("the server ended before the command did")
        console = self.folder / "console"
        last = console.read_text(errors="replace").splitlines()[-30:] if console.exists() else []
        raise GuestError("\n".join(["the guest ended before the command did", *last]))


def _copy(source: int, target: int) -> None:
    with contextlib.suppress(OSError):
        while data := os.read(source, 65536):
            while data:
                data = data[os.write(target, data) :]


def _attend(
    qemu: "subprocess.Popen[bytes]",
    ports: dict[str, socket.socket],
    server: "subprocess.Popen[bytes] | None",
) -> bytes:
    def feed() -> None:
        _copy(0, ports["stdin"].fileno())
        with contextlib.suppress(OSError):
            ports["stdin"].shutdown(socket.SHUT_WR)

    def show(name: str, target: int) -> None:
        _copy(ports[name].fileno(), target)
        qemu.kill()  # Either it has ended, or nobody reads what the command prints.

    def follow_server() -> None:
        if server is not None:
            server.wait()
            qemu.kill()

    for job in (feed, follow_server):
        threading.Thread(target=job, daemon=True).start()
    showing = [threading.Thread(target=show, args=each) for each in (("stdout", 1), ("stderr", 2))]
    for thread in showing:
        thread.start()
    # A write to a port returns once QEMU has passed it on, so the status follows all the output.
    with ports["status"].makefile("rb") as lines:
        status = lines.readline()
    qemu.kill()
    for thread in showing:
        thread.join()
    return status
