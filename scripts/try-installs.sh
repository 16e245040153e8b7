#!/usr/bin/env bash
# Runs the README's first command, and opens the console, as a new user would: from a fresh clone of HEAD, from the
# package that `npm pack` makes, and from an install of a git URL.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
unset MUSTER_URL MUSTER_TOKEN
export npm_config_audit=false npm_config_fund=false npm_config_loglevel=error

# The command under trial, whose server may be running.
muster=
stop() {
  [[ -z $muster ]] || "$muster" stop
  muster=
}
trap 'stop || true; rm -rf "$work"' EXIT

expect() {
  [[ $2 == "$3" ]] && return
  printf '%s printed\n%s\ninstead of\n%s\n' "$1" "$2" "$3" >&2
  exit 1
}

# Follows a sign-in link to the page, and the page to its script.
fetch_console='
  const page = await (await fetch(process.argv[1])).text();
  const script = await fetch(new URL(/<script [^>]*src="(.*?)"/.exec(page)[1], process.argv[1]));
  await script.text();
  console.log(`${script.status} ${script.headers.get("content-type")}`);'

first_command() {
  local name=$1 output
  stop
  muster=$2
  export MUSTER_HOME=$work/homes/$name
  output=$("$muster" run -n 4 --cpu 0.25 -- sh -c 'echo "rank $RANK of $WORLD_SIZE"' | sort)
  expect "the $name" "$output" "$(printf 'rank %s of 4\n' 0 1 2 3)"
  echo "ok: the $name runs a gang"
  output=$(node --input-type=module -e "$fetch_console" "$("$muster" console --no-open 2>/dev/null)")
  expect "the $name's console" "$output" "200 text/javascript; charset=utf-8"
  echo "ok: the $name serves the console"
}

cd "$work"
git clone --quiet "$checkout" clone
first_command clone clone/muster
stop

(cd clone && npm pack --pack-destination "$work" >/dev/null)
mkdir app
cd app
echo '{"type": "module"}' >package.json
npm install "$work"/muster-scheduler-*.tgz >/dev/null
first_command package "$work/app/node_modules/.bin/muster"

# The examples are checked against the package's own declarations, and the client is run.
cp node_modules/muster-scheduler/examples/*.mjs .
"$work/clone/node_modules/.bin/tsc" --noEmit --strict --allowJs --checkJs --module nodenext \
  --typeRoots "$work/clone/node_modules/@types" --types node ./*.mjs
output=$(node client.mjs | tail -n 1)
expect "the client example" "$output" "squares is Completed"
echo "ok: the package's client and types work"

mkdir "$work/from-git"
cd "$work/from-git"
echo '{}' >package.json
npm install "git+file://$work/clone" >/dev/null
first_command git-install "$work/from-git/node_modules/.bin/muster"
stop
