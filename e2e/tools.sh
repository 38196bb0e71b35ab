#!/bin/sh
# Prints the path of each named program. It looks in $REFLEX_TOOLS, on PATH and
# in .tools/env, and installs pinned versions into the last if one is missing.
set -eu

prefix=$(cd "$(dirname "$0")/.." && pwd)/.tools/env
packages="kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16 prometheus=2.34.0 kubernetes-helm=4.2.0 golangci-lint=2.12.2"

locate() {
	for candidate in "${REFLEX_TOOLS:+$REFLEX_TOOLS/$1}" "$(command -v "$1")" "$prefix/bin/$1"; do
		if [ -x "$candidate" ]; then
			echo "$candidate"
			return 0
		fi
	done
	return 1
}

install_pinned() {
	for manager in micromamba mamba conda; do
		command -v "$manager" >/dev/null || continue
		action=create
		[ ! -d "$prefix/conda-meta" ] || action=install
		echo "Installing $packages into $prefix" >&2
		# shellcheck disable=SC2086 # One word for each package.
		"$manager" "$action" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge $packages >&2
		return
	done
	return 1
}

for program in "$@"; do
	locate "$program" || { install_pinned && locate "$program"; } || {
		echo "$program is missing: put it on PATH or in the folder \$REFLEX_TOOLS, or install micromamba so that it can be fetched" >&2
		exit 1
	}
done
