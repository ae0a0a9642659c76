#!/usr/bin/env bash
# Harvests 40 questions from each of twelve real repositories, and merges them into WORK/bench/all.
#
#   docs/harvest-twelve.sh WORK [NAME...]
#
# It needs fluxtrace and uv on PATH, and resumes if it is run again. Each repository is a released
# version from the package index. SOURCE_NAME=GIT_URL@TAG takes one from git instead, as in
# SOURCE_YT_DLP=https://github.com/yt-dlp/yt-dlp@2025.03.27.
# PYTHON names the interpreter (default: 3.12), and HARVEST=0 only installs.
set -euo pipefail

# name | release | what its tests need | harvest's arguments, which keep to tests that use no network
repositories() {
	cat <<'TABLE'
sympy      | sympy==1.13.3      | hypothesis | sympy
yt-dlp     | yt-dlp==2025.3.27  | | test/test_utils.py test/test_traversal.py test/test_jsinterp.py test/test_aes.py test/test_compat.py test/test_cookies.py test/test_networking_utils.py
faker      | faker==37.1.0      | freezegun validators ukpostcodeparser xmltodict pillow | tests
control    | control==0.10.1    | numpy<2.3 scipy<1.16 matplotlib<3.11 pytest-timeout | control/tests
xarray     | xarray==2025.1.2   | numpy<2.3 pandas<2.3 pytz hypothesis | xarray/tests -- --ignore-glob=*/test_tutorial.py --ignore-glob=*/test_backends* --ignore-glob=*/test_distributed.py
cfn-lint   | cfn-lint==1.28.0   | defusedxml pydot | test/unit/rules test/unit/module/jsonschema test/unit/module/conditions test/unit/module/template test/unit/module/context
matplotlib | matplotlib==3.10.1 | numpy<2.3 pyparsing<3.3 | matplotlib/tests -- --ignore-glob=*/test_backend* --ignore-glob=*/test_image.py --ignore-glob=*/test_style.py -m=not(network)
networkx   | networkx==3.4.2    | | networkx
jinja2     | jinja2==3.1.6      | trio | tests
sqlparse   | sqlparse==0.5.3    | | tests
boltons    | boltons==25.0.0    | | tests -- --ignore=tests/test_socketutils.py
markdown   | markdown==3.7      | pyyaml | tests
TABLE
}

# fetch_and_install NAME RELEASE NEEDS REPO ENV
fetch_and_install() {
	local name=$1 release=$2 needs=$3 repo=$4 env=$5 variable source
	variable=SOURCE_$(tr 'a-z-' 'A-Z_' <<<"$name")
	source=${!variable:-}
	rm -rf "$repo" "$env"
	uv venv -q --python "${PYTHON:-3.12}" "$env"
	if [[ -z $source && $name == matplotlib ]]; then
		# Its wheel holds the tests, and spares us compiling it.
		uv pip install -q --python "$env" --no-deps --target "$repo" "$release"
		set -- "$release"
	elif [[ -n $source ]]; then
		git clone -q --depth 1 --branch "${source##*@}" "${source%@*}" "$repo"
		set -- --editable "$repo"
	else
		uv tool run -q --python "$env/bin/python" pip download -q --no-deps --no-binary "${release%%==*}" "$release" -d "$env/sdist"
		mkdir -p "$repo"
		tar -xzf "$env"/sdist/*.tar.gz -C "$repo" --strip-components 1
		set -- --editable "$repo"
	fi
	# shellcheck disable=SC2086 # a list of words
	uv pip install -q --python "$env" "$@" pytest==8.3.5 $needs
	touch "$env/installed"
}

[[ $# -ge 1 ]] || { echo "usage: $0 WORK [NAME...]" >&2; exit 2; }
mkdir -p "$1"
work=$(cd "$1" && pwd)
shift
chosen=" $* " made=() TIMEFORMAT="%1R s, CPU %1U + %1S s"
while IFS='|' read -r -u 3 name release needs arguments; do
	name=${name// /} release=${release// /}
	[[ $# -eq 0 || $chosen == *" $name "* ]] || continue
	repo=$work/repos/${release/==/-} env=$work/envs/${release/==/-}
	echo "== $name" >&2
	[[ -e $env/installed ]] || fetch_and_install "$name" "$release" "$needs" "$repo" "$env"
	[[ ${HARVEST:-1} == 1 ]] || continue
	read -r -a arguments <<<"$arguments"
	time fluxtrace harvest -n 40 --name "$name" --repo "$repo" --python "$env/bin/python" -o "$work/bench/$name" "${arguments[@]}"
	made+=("$work/bench/$name")
done 3< <(repositories)
[[ $# -gt 0 || ${#made[@]} -eq 0 ]] || fluxtrace merge "${made[@]}" -o "$work/bench/all"
