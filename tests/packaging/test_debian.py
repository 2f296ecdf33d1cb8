"""What scripts/package built, looked at without installing it."""

import re

import pytest

from harness import ROOT, run


@pytest.fixture(scope="module")
def package():
    (path,) = (ROOT / "dist").glob("ibhealth_*.deb")
    return path


@pytest.fixture(scope="module")
def tree(package, tmp_path_factory):
    directory = tmp_path_factory.mktemp("package")
    run("dpkg-deb", "--raw-extract", package, directory, check=True)
    return directory


def test_lintian_finds_no_error(package):
    run("lintian", "--fail-on", "error", package, check=True, timeout=600)


def test_every_version_is_the_programs(package, tree):
    version = run(tree / "usr/sbin/ibhealthd", "--version").stdout.split()[-1]
    assert run("dpkg-deb", "--field", package, "Version").stdout.strip() == version
    spec = (ROOT / "packaging/rpm/ibhealth.spec").read_text()
    assert re.search(r"^Version: +(.*)", spec, re.MULTILINE)[1] == version


def test_the_configuration_is_a_conffile(tree):
    assert (tree / "DEBIAN/conffiles").read_text() == "/etc/ibhealth/ibhealthd.conf\n"


def test_the_units_exposure_is_at_most_2_5(tree):
    (unit,) = tree.glob("**/system/ibhealthd.service")
    report = run("systemd-analyze", "security", "--offline=true", unit, check=True).stdout
    assert float(re.search(r"Overall exposure level .*: ([\d.]+)", report)[1]) <= 2.5


def test_the_client_links_no_rdma_library(tree):
    libraries = run("ldd", tree / "usr/bin/ibhealthctl", check=True).stdout
    assert "libjson-c" in libraries and not re.search(r"libib|librdma", libraries)
