"""Uses the project as others get it: installed, as a Debian package, and through FetchContent."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(os.environ["MRC_SOURCE"])
BUILD = Path(os.environ["MRC_BUILD"])
TARGETS = os.environ["MRC_TARGETS"].split()
LIBDIR = os.environ["MRC_LIBDIR"]
CMAKE = os.environ["MRC_CMAKE"]
CONSUMER = Path(__file__).parent / "consumer"
PROGRAMS = [target for target in TARGETS if "_" not in target]
SKIPPED = 77


def run(*command: str | Path, **variables: str) -> str:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("MRC_")}
    result = subprocess.run(
        command, env=inherited | variables, capture_output=True, text=True, check=False
    )
    if result.returncode:
        raise AssertionError(f"{command} gave {result.returncode}:\n{result.stdout}{result.stderr}")
    return result.stdout


class InScratchFolder(unittest.TestCase):
    scratch: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))

    def configure_consumer(self, *options: str) -> Path:
        build = self.scratch / "consumer"
        run(CMAKE, "-S", CONSUMER, "-B", build, *options)
        return build


class MovedPrefix(InScratchFolder):
    prefix: Path

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        first = cls.scratch / "first"
        run(CMAKE, "--install", BUILD, "--prefix", first)
        cls.prefix = first.rename(cls.scratch / "moved")

    def need_simulator(self) -> Path:
        if "mrcsim" not in TARGETS:
            self.skipTest("the simulator is not built")
        return self.prefix / "bin/mrcsim"

    def on_a_served_nic(self, *program: str | Path) -> str:
        mrcsim = self.need_simulator()
        socket = self.scratch / "socket"
        serve = [str(mrcsim), "serve", "--socket", str(socket), "--set", "nic.profile=2x1g"]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                self.assertIn("Serving", server.stdout.readline())
                return run(mrcsim, "exec", "--socket", socket, "--host", "0", "--", *program)
            finally:
                server.terminate()

    def test_nothing_points_to_where_it_came_from(self) -> None:
        texts = {}
        for path in self.prefix.rglob("*"):
            if path.is_symlink():
                self.assertTrue(path.resolve(strict=True).is_relative_to(self.prefix.resolve()))
            elif path.suffix in (".cmake", ".pc", ".f"):
                texts[path.name] = path.read_text()
            elif path.suffix == ".so" or path.parent.name == "bin":
                texts[path.name] = run("readelf", "--dynamic", path)
        expected = {"lib_mrc.so", "mrc-targets.cmake", "mrc.pc", "mrc_nic.f", *PROGRAMS}
        self.assertLessEqual(expected, texts.keys())
        for name, text in texts.items():
            for origin in (SOURCE, BUILD, self.scratch):
                self.assertNotIn(f"{origin}/", text, name)

    def test_mrcsim_runs_an_installed_scenario(self) -> None:
        scenario = self.prefix / "share/mrc/examples/failures/healthy.toml"
        result = self.scratch / "result.json"
        smaller = ("--set", "traffic.size=65536")
        run(self.need_simulator(), "run", scenario, *smaller, "--json", result)
        self.assertIs(json.loads(result.read_text())["verified"], True)

    def test_every_model_is_installed_and_none_is_taken_from_the_build(self) -> None:
        mrcsim = self.need_simulator()
        models = self.prefix / LIBDIR / "mrc-models"
        profiles = [file.stem for file in self.prefix.glob("share/mrc/rtl/profiles/*")]
        self.assertIn("8x100g", profiles)
        expected = [f"{profile}{kind}.so" for profile in profiles for kind in ("", ".traced")]
        self.assertCountEqual([model.name for model in models.iterdir()], expected)

        hidden = (models / "1x100g.so").rename(self.scratch / "hidden")
        self.addCleanup(hidden.rename, models / "1x100g.so")
        with self.assertRaisesRegex(AssertionError, "cannot load the NIC's model: .*1x100g.so"):
            run(mrcsim, "run", "--set", "nic.profile=1x100g")

    def test_every_program_starts(self) -> None:
        for program in PROGRAMS:
            self.assertIn(program, run(self.prefix / "bin" / program, "--help"))

    def test_exec_provides_the_installed_libraries(self) -> None:
        folder = self.prefix.resolve() / LIBDIR
        preloaded = self.on_a_served_nic("printenv", "LD_PRELOAD").strip()
        self.assertEqual(preloaded, f"{folder}/mrc-verbs/libmrc_sysfs.so:{folder}/lib_mrc.so")
        for name in ("libibverbs.so", "libibverbs.so.1"):
            self.assertEqual((folder / "mrc-verbs" / name).resolve(), folder / "lib_mrc.so")
        self.assertEqual(self.on_a_served_nic("ls", "/sys/class/infiniband"), "mrc0\n")

    def test_the_file_list_is_whole(self) -> None:
        self.need_simulator()
        rtl = self.prefix / "share/mrc/rtl"
        parameters = [f"-G{line}" for line in (rtl / "profiles/2x1g.params").read_text().split()]
        lint = (os.environ["MRC_VERILATOR"], "--lint-only", "--top-module", "mrc_nic")
        run(*lint, *parameters, "-F", rtl / "mrc_nic.f")
        for folder in (rtl / "system", rtl / "card"):
            names = (folder / "files.f").read_text().split()
            self.assertEqual([name for name in names if not (folder / name).exists()], [])

    def test_a_cmake_project_links_it(self) -> None:
        options = [f"-DCMAKE_PREFIX_PATH={self.prefix}"]
        if "mrc_systemc" in TARGETS:
            options.append(f"-DSYSTEMC_EXAMPLE={self.prefix}/share/mrc/examples/systemc_write.cpp")
        build = self.configure_consumer(*options)
        run(CMAKE, "--build", build)
        if "mrc_systemc" in TARGETS:
            self.assertIn("Wrote and checked", run(build / "uses_systemc"))
        self.assertEqual(self.on_a_served_nic(build / "uses_driver"), "2 ports\n")
        self.assertEqual(self.on_a_served_nic(build / "uses_api"), "mrc0 supports MRC\n")

    def test_a_c_program_links_it_through_pkg_config(self) -> None:
        folder = f"{self.prefix}/{LIBDIR}/pkgconfig"
        flags = run("pkg-config", "--cflags", "--libs", "mrc", PKG_CONFIG_PATH=folder)
        program = self.scratch / "uses_api"
        run(os.environ["CC"], CONSUMER / "uses_api.c", *shlex.split(flags), "-o", program)
        self.assertEqual(self.on_a_served_nic(program), "mrc0 supports MRC\n")


class DebianPackage(InScratchFolder):
    def test_it_holds_the_product_and_names_its_dependencies(self) -> None:
        if not shutil.which("dpkg-shlibdeps"):
            self.skipTest("dpkg-dev is not installed")
        cpack = (os.environ["MRC_CPACK"], "--config", BUILD / "CPackConfig.cmake")
        run(*cpack, "-B", self.scratch, "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none")
        (package,) = self.scratch.glob("mrc-nic_*.deb")

        files = [
            *(f"bin/{program}" for program in PROGRAMS),
            *(f"{LIBDIR}/{name}" for name in ("lib_mrc.so", "libmrc.so", "libmrc_driver.a")),
            *(f"{LIBDIR}/mrc-verbs/{name}" for name in ("libibverbs.so.1", "libmrc_sysfs.so")),
            f"{LIBDIR}/cmake/mrc/mrc-config.cmake",
            f"{LIBDIR}/pkgconfig/mrc.pc",
            "include/mrc.h",
            "include/mrc/driver.hpp",
            "share/doc/mrc-nic/guides/programming.md",
            "share/mrc/examples/demo.toml",
            "share/mrc/rtl/mrc_nic.sv",
        ]
        dependencies = ["libc6", "libstdc++6", "libfmt-dev", "libibverbs-dev"]
        if "mrcsim" in TARGETS:
            files.append(f"{LIBDIR}/mrc-models/8x100g.so")
            dependencies += ["libpcap", "zlib1g"]
        if "mrc_systemc" in TARGETS:
            files += [f"{LIBDIR}/libmrc_systemc.so", "include/mrc/systemc/nic_module.hpp"]
            dependencies.append("libsystemc")

        listed = run("dpkg-deb", "--contents", package).split()
        self.assertEqual([name for name in files if f"./usr/{name}" not in listed], [])
        depends = run("dpkg-deb", "--field", package, "Depends")
        for dependency in dependencies:
            self.assertIn(dependency, depends)


class Subproject(InScratchFolder):
    def test_fetch_content_gives_the_driver_without_verilator_or_tests(self) -> None:
        if not shutil.which("git") or not (SOURCE / ".git").exists():
            self.skipTest("the source is no git checkout")
        if (SOURCE / ".git").stat().st_uid != os.geteuid():
            self.skipTest("git refuses to read another user's checkout")
        commit = run("git", "-C", SOURCE, "rev-parse", "HEAD").strip()
        # As one unit, the driver compiles in a fraction of the time.
        unity = ("-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0")
        source = (f"-DMRC_URL=file://{SOURCE}", f"-DMRC_COMMIT={commit}")
        build = self.configure_consumer(*source, *unity)
        run(CMAKE, "--build", build, "--target", "uses_driver")
        self.assertEqual(run(build / "uses_driver"), "no device\n")

        cache = (build / "CMakeCache.txt").read_text()
        self.assertIn("MRC_TESTS:BOOL=OFF", cache)
        self.assertNotIn("MRC_VERILATOR", cache)


if __name__ == "__main__":
    outcome = unittest.main(exit=False).result
    if not outcome.wasSuccessful():
        sys.exit(1)
    sys.exit(SKIPPED if len(outcome.skipped) == outcome.testsRun else 0)
