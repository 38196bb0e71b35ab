#!/bin/sh
# Prints the path of each named program. It looks in $REFLEX_TOOLS, on PATH and
# in .tools/env, and installs pinned versions into the last if one is missing.
#
# If $REFLEX_KUBERNETES names a version such as 1.30, the Kubernetes servers come
# from .tools/kubernetes-1.30 and nowhere else, so that no other version can run.
set -eu

tools=$(cd "$(dirname "$0")/.." && pwd)/.tools
packages="kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16 prometheus=2.34.0 kubernetes-helm=4.2.0 golangci-lint=2.12.2"

kubernetes=${REFLEX_KUBERNETES:-}
case $kubernetes in
"") ;;
1.30) server_package=kubernetes-server=1.30.3 ;;
1.31) server_package=kubernetes-server=1.31.4 ;;
1.32) server_package=kubernetes-server=1.32.3 ;;
1.33) server_package=kubernetes-server=1.33.4 ;;
1.34) server_package=kubernetes-server=1.34.3 ;;
*)
	echo "Kubernetes $kubernetes cannot be installed: set KUBERNETES to 1.30, 1.31, 1.32, 1.33 or 1.34" >&2
	exit 1
	;;
esac

# conda_install PREFIX PACKAGE...
conda_install() {
	prefix=$1
	shift
	for manager in micromamba mamba conda; do
		command -v "$manager" >/dev/null || continue
		action=create
		[ ! -d "$prefix/conda-meta" ] || action=install
		echo "Installing $* into $prefix" >&2
		"$manager" "$action" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
		return
	done
	return 1
}

locate() {
	for candidate in "${REFLEX_TOOLS:+$REFLEX_TOOLS/$1}" "$(command -v "$1")" "$tools/env/bin/$1"; do
		if [ -x "$candidate" ]; then
			echo "$candidate"
			return 0
		fi
	done
	return 1
}

# provide PROGRAM PACKAGE...
provide() {
	name=$1
	shift
	locate "$name" || { conda_install "$tools/env" "$@" && locate "$name"; } || {
		echo "$name is missing: put it on PATH or in the folder \$REFLEX_TOOLS, or install micromamba so that it can be fetched" >&2
		exit 1
	}
}

provide_chosen_server() {
	folder=$tools/kubernetes-$kubernetes
	[ -x "$folder/bin/$1" ] || conda_install "$folder" "$server_package" || {
		echo "$1 $kubernetes could not be installed: KUBERNETES needs micromamba, mamba or conda, and access to conda-forge" >&2
		exit 1
	}
	echo "$folder/bin/$1"
}

for program in "$@"; do
	# shellcheck disable=SC2086 # One word for each package.
	case $program:$kubernetes in
	kube-*:1.* | kubelet:1.*) provide_chosen_server "$program" ;;
	# Most machines have these two, so they are installed only where they are missing.
	git:* | tar:*) provide "$program" "$program" ;;
	*) provide "$program" $packages ;;
	esac
done
