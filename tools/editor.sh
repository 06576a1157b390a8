# Builds the VS Code extension, and opens it in code-server. Sourced by ./dev.

extension="$root/editors/vscode"
vsix="$root/dist/gtest-explorer.vsix"
# conda's programs do not start from a folder whose name has a space, as this clone's may.
conda="${XDG_CACHE_HOME:-$HOME/.cache}/gtest_explorer-dev"

# from_conda NAME=VERSION: installs it once, and prints its bin folder.
from_conda() {
  if [[ ! -e "$conda/$1/complete" ]]; then
    command -v micromamba >/dev/null || { say "install micromamba, to get $1 from conda-forge"; return 1; }
    say "installing $1 from conda-forge in $conda"
    micromamba create --quiet --yes --channel conda-forge --prefix "$conda/$1" "$1" >&2
    touch "$conda/$1/complete"
  fi
  echo "$conda/$1/bin"
}

make_vsix() (
  node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null ||
    PATH="$(from_conda nodejs=22.22.3):$PATH"
  cd "$extension"
  [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --no-audit --no-fund
  npm run --silent check
  npm run --silent bundle
  mkdir -p "$root/dist"
  cp "$root/resource/gtest_explorer.schema.json" "$root/LICENSE" dist
  npx vsce package "$(sed -n 's|.*<version>\(.*\)</version>|\1|p' "$root/package.xml")" \
    --no-update-package-json --no-git-tag-version --no-dependencies --allow-missing-repository \
    --skip-license --out "$vsix"
)

# The tests of the editor tier, and open_editor, take these from the environment.
prepare_editor() {
  make_vsix
  # conda's script for it splits arguments at spaces, so its Node starts it directly.
  EDITOR_NODE="$(from_conda code-server=4.114.0)/node"
  CODE_SERVER="${EDITOR_NODE%/bin/node}/share/code-server/out/node/entry.js"
  DAP_GDB="$(from_conda gdb=18.1)/gdb"
  export EDITOR_NODE CODE_SERVER DAP_GDB
}

open_editor() {
  local data="$state/editor" address=127.0.0.1:${PORT:-8080}
  local folders=(--config "$data/config.yaml" --user-data-dir "$data" --extensions-dir "$data/extensions")
  (cd "$root/examples" && colcon build --cmake-args -DCMAKE_BUILD_TYPE=Debug)
  # Without VSCODE_CLI, it would take PATH from a login shell.
  export VSCODE_CLI=1
  mkdir -p "$data/Machine"
  printf '{"gtestExplorer.gdb": "%s"}\n' "$DAP_GDB" >"$data/Machine/settings.json"
  "$EDITOR_NODE" "$CODE_SERVER" "${folders[@]}" --install-extension "$vsix" --force
  say "open http://$address; the password is in ${data#"$root/"}/config.yaml"
  exec "$EDITOR_NODE" "$CODE_SERVER" "${folders[@]}" --bind-addr "$address" --disable-telemetry \
    --disable-update-check "$root/examples"
}
