#!/bin/sh
# Unpacks the distribution's containerd, runc, CNI plugins and busybox into .tools/container-runtime.
# It installs nothing on the machine, and keeps package lists of its own.
set -eu

target=$(cd "$(dirname "$0")/.." && pwd)/.tools/container-runtime
packages="containerd runc containernetworking-plugins busybox-static"

[ ! -d "$target" ] || exit 0
if ! command -v apt-get >/dev/null; then
	echo "apt-get is missing: real nodes take $packages from Debian's or Ubuntu's packages" >&2
	exit 1
fi

echo "Unpacking $packages into $target" >&2
mkdir -p "$(dirname "$target")"
work=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
cd "$work"
mkdir -p lists/partial cache root

# The machine's update hooks would act on the machine's lists, so they are left out.
cat >apt.conf <<END
Dir::State::Lists "$work/lists";
Dir::Cache "$work/cache";
APT::Sandbox::User "$(id -un)";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
END
apt-get --config-file apt.conf -qq update
# shellcheck disable=SC2086 # One word for each package.
apt-get --config-file apt.conf -qq download $packages
for package in *.deb; do
	dpkg-deb --extract "$package" root
done
# The folder appears last, so an interrupted run is not taken for a finished one.
mv root "$target"
