#!/usr/bin/env bash
# Harvests 40 questions from each of SWE-Flux's twelve repositories, and merges them into WORK/bench/all.
#
#   docs/harvest-twelve.sh WORK [NAME...]
#
# It needs fluxtrace, uv and git on PATH, and for qtile the Cairo and Pango libraries. It resumes if it
# is run again. Each repository is a release: from the package index, or from git where the index has it
# without its tests. SOURCE_NAME=GIT_URL@TAG takes one from elsewhere, as in
# SOURCE_YT_DLP=https://github.com/yt-dlp/yt-dlp@2025.03.27.
# PYTHON names the interpreter (default: 3.12), and HARVEST=0 only installs.
set -euo pipefail
export KERAS_BACKEND=numpy PYBAMM_DISABLE_TELEMETRY=true # Later commands on the benchmark need them too.

# name | release | what its tests need | harvest's arguments, which keep to tests that need no network or display
repositories() {
	cat <<'TABLE'
sympy      | sympy==1.13.3      | hypothesis | sympy
yt-dlp     | yt-dlp==2025.3.27  | | test/test_utils.py test/test_traversal.py test/test_jsinterp.py test/test_aes.py test/test_compat.py test/test_cookies.py test/test_networking_utils.py
faker      | faker==37.1.0      | freezegun validators ukpostcodeparser xmltodict pillow | tests
control    | control==0.10.1    | numpy<2.3 scipy<1.16 matplotlib<3.11 pytest-timeout | control/tests
xarray     | xarray==2025.1.2   | numpy<2.3 pandas<2.3 pytz hypothesis | xarray/tests -- --ignore-glob=*/test_tutorial.py --ignore-glob=*/test_backends* --ignore-glob=*/test_distributed.py
cfn-lint   | cfn-lint==1.28.0   | defusedxml pydot | test/unit/rules test/unit/module/jsonschema test/unit/module/conditions test/unit/module/template test/unit/module/context
matplotlib | matplotlib==3.10.1 | numpy<2.3 pyparsing<3.3 | matplotlib/tests/test_afm.py matplotlib/tests/test_api.py matplotlib/tests/test_bezier.py matplotlib/tests/test_category.py matplotlib/tests/test_cbook.py matplotlib/tests/test_colors.py matplotlib/tests/test_dates.py matplotlib/tests/test_dviread.py matplotlib/tests/test_fontconfig_pattern.py matplotlib/tests/test_marker.py matplotlib/tests/test_mlab.py matplotlib/tests/test_multivariate_colormaps.py matplotlib/tests/test_path.py matplotlib/tests/test_rcparams.py matplotlib/tests/test_ticker.py matplotlib/tests/test_transforms.py matplotlib/tests/test_triangulation.py matplotlib/tests/test_type1font.py
qtile      | qtile==0.31.0      | | test/layouts/test_plasma.py test/test_utils.py test/test_hook.py test/test_match.py test/test_configurable.py test/test_command_graph.py test/test_config.py test/test_images.py test/extension test/widgets/test_battery.py test/widgets/test_pomodoro.py test/widgets/test_volume.py
telegram   | https://github.com/python-telegram-bot/python-telegram-bot@v21.10 | pytest-asyncio==0.21.2 flaky pytz tzdata apscheduler<3.12 cachetools<6 cryptography | tests -- -m=not(req) --ignore=tests/_files --ignore=tests/request --ignore=tests/test_official --ignore=tests/docs --ignore=tests/test_bot.py --ignore=tests/test_meta.py --ignore=tests/ext/test_updater.py --ignore=tests/ext/test_application.py --ignore=tests/ext/test_ratelimiter.py
keras      | https://github.com/keras-team/keras@v3.9.0 | numpy<2.3 jax==0.5.0 scipy<1.16 pandas<2.3 | --env KERAS_BACKEND keras/src/backend/common keras/src/ops keras/src/layers/reshaping keras/src/layers/merging keras/src/layers/core keras/src/tree keras/src/losses keras/src/metrics keras/src/utils/tracking_test.py keras/src/utils/naming_test.py keras/src/utils/sequence_utils_test.py keras/src/utils/numerical_utils_test.py keras/src/dtype_policies
pybamm     | https://github.com/pybamm-team/PyBaMM@v25.1.1 | numpy<2 scipy<1.16 pandas<2.3 matplotlib<3.11 pybtex scikit-fem pytest-xdist pytest-mock pytest-subtests | --env PYBAMM_DISABLE_TELEMETRY tests/unit/test_expression_tree tests/unit/test_meshes tests/unit/test_discretisations tests/unit/test_geometry tests/unit/test_experiments/test_experiment.py tests/unit/test_experiments/test_experiment_steps.py
reflex     | https://github.com/reflex-dev/reflex@v0.7.4 | pydantic<2.11 sqlmodel<0.0.25 click<8.2 pytest-asyncio<0.26 pytest-mock | tests/units/components tests/units/vars tests/units/compiler tests/units/utils/test_format.py tests/units/utils/test_types.py tests/units/utils/test_imports.py tests/units/utils/test_serializers.py tests/units/test_style.py tests/units/test_event.py tests/units/test_route.py
TABLE
}

# fetch_and_install NAME RELEASE NEEDS REPO ENV
fetch_and_install() {
	local name=$1 release=$2 needs=$3 repo=$4 env=$5 variable source
	variable=SOURCE_$(tr 'a-z-' 'A-Z_' <<<"$name")
	source=${!variable:-$release}
	rm -rf "$repo" "$env"
	uv venv -q --python "${PYTHON:-3.12}" "$env"
	if [[ $source == *@* ]]; then
		git -c advice.detachedHead=false clone -q --depth 1 --branch "${source##*@}" "${source%@*}" "$repo"
		set -- --editable "$repo"
	elif [[ $name == matplotlib ]]; then
		# Its wheel spares us compiling it. It has the tests, which want this folder, but not their images.
		uv pip install -q --python "$env" --no-deps --target "$repo" "$release"
		mkdir "$repo/matplotlib/tests/baseline_images"
		set -- "$release"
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
	repo=$work/repos/$name env=$work/envs/$name
	echo "== $name" >&2
	[[ -e $env/installed ]] || fetch_and_install "$name" "$release" "$needs" "$repo" "$env"
	[[ ${HARVEST:-1} == 1 ]] || continue
	read -r -a arguments <<<"$arguments"
	time fluxtrace harvest -n 40 --name "$name" --repo "$repo" --python "$env/bin/python" -o "$work/bench/$name" "${arguments[@]}"
	made+=("$work/bench/$name")
done 3< <(repositories)
[[ $# -gt 0 || ${#made[@]} -eq 0 ]] || fluxtrace merge "${made[@]}" -o "$work/bench/all"
