# Read by ./run and ./test: makes `node` one that finds the units and the pinned packages.

# Where the person was, for a command that takes file names.
export CALLER_DIR="${OLDPWD:-$PWD}"

# $1 is `run` or `test`, and $2 says whether npm installs the test tools too.
install_node_packages() {
  [ -z "${NODE_PACKAGES_READY:-}" ] || return 0
  if cmp -s runtime/node/package-lock.json ".node/$1"; then return 0; fi
  node -e 'const [a, b] = process.versions.node.split(".").map(Number); process.exit(a * 100 + b < 2019 ? 1 : 0)' ||
    no_node
  rm -rf .node
  mkdir .node
  echo '*' >.node/.gitignore
  cp runtime/node/package.json runtime/node/package-lock.json .node
  if grep -q '"node_modules/' .node/package-lock.json; then
    echo "Installing runtime/node/package-lock.json into .node" >&2
    (cd .node && NODE_OPTIONS='' npm ci "$2" --ignore-scripts --engine-strict --no-audit --no-fund --loglevel=error >&2)
  fi
  cp .node/package-lock.json .node/run
  cp .node/package-lock.json ".node/$1"
}

no_node() {
  echo "Node.js 20.19 or later is needed, with npm." >&2
  exit 1
}

if [ -z "${NODE_PACKAGES_READY:-}" ]; then
  command -v node >/dev/null || no_node
  install_node_packages run --omit=dev
  export NODE_PACKAGES="$PWD/.node" NODE_OPTIONS="${NODE_OPTIONS:-} --require \"$PWD/runtime/node/imports.cjs\""
fi
