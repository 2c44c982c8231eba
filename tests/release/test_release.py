"""What scripts/release.sh has built, and the other ways to install. `scripts/release.sh --test` runs these."""

import os
import re
import subprocess

import pytest
from harness import BUILD, ROOT
from holdups import TWO_NODES, Job, start

DIST = BUILD / "release/dist"
ARM_ROOT = os.environ["ALLCLEAR_ARM_ROOT"]
GLOO_CHECK = "check --engine gloo --mpirun none --json"
# The start of a 64-bit Arm ELF file, for a binfmt_misc that only this user namespace sees.
ARM_FORMAT = (r":arm:M::\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00"
              r":\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff"
              ":/usr/bin/qemu-aarch64-static:F")


def built(pattern):
    (path,) = DIST.glob(pattern)
    return path


def assert_main_job(outcome):
    proof = outcome.report["measurements"][0]
    assert (outcome.report["verdict"], proof["engine"], proof["wrong"]) == ("clear", "gloo", 0)


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_both_agents_need_only_glibc_2_17(here, machine):
    listing = here(f"tar xf {built(f'*-{machine}.tar.gz')}; readelf -hdV */bin/allclear */lib/allclear/*/allclear").out
    assert sorted(re.findall(r"Machine: +(.*)", listing)) == ["AArch64", "Advanced Micro Devices X86-64"]
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", listing)) <= 17
    assert all(re.match(r"lib(c|m|dl|rt|pthread)\.so|ld-linux", name)
               for name in re.findall(r"library: \[(.*)\]", listing))


def test_the_archive_with_its_manual_and_completion(here):
    assert_main_job(here(f"tar xf {built('*-x86_64.tar.gz')} --strip-components=1; bin/allclear {GLOO_CHECK}"))
    manual = here("MANWIDTH=200 man --warnings -l share/man/man1/allclear.1")
    assert manual.err == "" and "--all-pairs" in manual.out and "allclear explain" in manual.out
    offered = here("""PATH=$PWD/bin:$PATH; source share/bash-completion/completions/allclear
        try() { COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _allclear bin/allclear; echo "${COMPREPLY[@]}"; }
        try allclear cl; try allclear clean --y; try allclear check --engine n""")
    assert offered.out == "clean\n--yes\nnccl nvshmem\n"


def test_the_package_installs(here):
    """Into an overlay, so that this machine stays as it is."""
    assert_main_job(here(f"""unshare --mount sh -ec 'for top in /usr /var/lib/dpkg /var/log /var/cache; do
        mkdir -p up$top work$top; mount -t overlay -o lowerdir=$top,upperdir=up$top,workdir=work$top overlay $top; done
        dpkg --install {built('*_amd64.deb')} >&2; /usr/bin/allclear {GLOO_CHECK}'"""))


def test_the_archive_brings_libdw_to_a_node_without(lab, tmp_path):
    subprocess.run(["tar", "xf", built("*-x86_64.tar.gz"), "--strip-components=1"], cwd=tmp_path, check=True)
    cluster = lab(TWO_NODES + "hide node2 /usr/lib/*/libdw*\n", visible=[tmp_path])
    job = Job("c-openmpi", "sleep", ranks=2)
    start(cluster, job, tmp_path)
    (finding,) = cluster.run(f"{tmp_path}/bin/allclear inspect $LAB_NODES --json").report["findings"]
    assert (finding["cause"], finding["nodes"], finding["location"]["line"]) == ("rank-stuck", ["node2"], job.line[1])


def test_a_clone_builds_and_installs(tmp_path, here):
    subprocess.run(["git", "clone", "--quiet", f"file://{ROOT}", tmp_path / "clone"], check=True)
    subprocess.run(["clone/run.sh", "--version"], cwd=tmp_path, check=True)
    assert_main_job(here(f"clone/run.sh {GLOO_CHECK}"))
    assert_main_job(here(f"cmake --install clone/build --prefix $PWD/prefix >&2; prefix/bin/allclear {GLOO_CHECK}"))


def test_the_unit_tests_on_arm():
    subprocess.run(["qemu-aarch64-static", "-L", ARM_ROOT, BUILD / "release/aarch64/unit_tests",
                    "--gtest_brief=1"], check=True)


def test_an_x86_controller_drives_arm_nodes(lab, tmp_path):
    subprocess.run(["tar", "xf", built("*-x86_64.tar.gz"), "--strip-components=1"], cwd=tmp_path, check=True)
    (tmp_path / "arm").mkdir()
    (tmp_path / "arm/uname").write_text("#!/bin/sh\necho Linux aarch64\n")
    (tmp_path / "arm/uname").chmod(0o755)
    (tmp_path / "enter").write_text(f"""mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        printf %s '{ARM_FORMAT}' > /proc/sys/fs/binfmt_misc/register
        QEMU_LD_PREFIX=/usr/aarch64-linux-gnu PATH={tmp_path}/arm:$PATH exec "$@"\n""")
    cluster = lab("switch:3", visible=[tmp_path])
    arm = f"node2 node3 --exec 'unshare --user --map-root-user --mount sh {tmp_path}/enter'"
    outcome = cluster.run(f"{tmp_path}/bin/allclear {GLOO_CHECK} {arm}")
    assert_main_job(outcome)
    assert [node["survey"]["system"]["architecture"] for node in outcome.report["nodes"]] == ["aarch64"] * 2
    assert outcome.report["measurements"][0]["network"] == "fabric"
    cluster.assert_nothing_left()
