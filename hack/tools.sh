#!/usr/bin/env bash
# Gets the named toolsets of hack/toolsets.txt into ~/.cache/unstale/tools/NAME/bin.
#
#   hack/tools.sh NAME...
#   hack/tools.sh NAME,NAME    # any one of them; prints which
#
# It takes the first way that serves: programs on PATH, conda-forge, Debian packages, Go. Debian packages are only
# unpacked, so no root is needed and no service is started. A toolset of Maven coordinates is java and javac, with those jars,
# and one of PyPI packages is a virtual environment.
set -euo pipefail

hack=$(cd "$(dirname "$0")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/unstale

# Debian's rabbitmq-server in sbin switches to the service's user; the one in lib does not.
program_dirs=(/usr/lib/rabbitmq/bin /usr/sbin /usr/bin /usr/libexec)

has() { command -v "$1" >/dev/null; }
say() { echo "$*" >&2; }

read_toolset() {
  local line
  line=$(sed -E 's/ *\| */|/g' "$hack/toolsets.txt" | awk -F '|' -v name="$1" '$1 == name')
  [[ $line ]] || { say "hack/toolsets.txt has no toolset $1"; exit 2; }
  IFS='|' read -r name programs version conda debian golang maven pypi <<<"$line"
  read -ra programs <<<"$programs"
  read -ra conda <<<"$conda"
  read -ra debian <<<"$debian"
  read -ra maven <<<"$maven"
  read -ra pypi <<<"$pypi"
  dir=$cache/tools/$name
  log=$cache/tools/$name.log
}

is_complete() {
  local program
  for program in "${programs[@]}"; do
    [[ -x $dir/bin/${program##*/} ]] || return
  done
  ((${#maven[@]} == 0)) || cmp -s <(pom) "$dir/pom.xml" || return
  ((${#pypi[@]} == 0)) || cmp -s <(printf '%s\n' "${pypi[@]}") "$dir/requirements.txt" || return
  [[ -z $version || $("$dir/bin/${programs[0]}" --version 2>&1) =~ $version ]]
}

# wrap PROGRAM SEARCH_PATH [SETUP] [LAST_ARGUMENT]
# A script serves better than a link, since some programs find their files by the path that they were called by.
wrap() {
  local path
  path=$(PATH=$2 type -P "$1") || return
  mkdir -p "$dir/bin"
  printf '#!/usr/bin/env bash\n%s\nexec %q "$@" %s\n' "${3:-}" "$path" "${4:+$(printf %q "$4")}" >"$dir/bin/$1"
  chmod +x "$dir/bin/$1"
}

from_path() {
  ((${#maven[@]} + ${#pypi[@]} == 0)) || return
  local program IFS=:
  for program in "${programs[@]}"; do
    wrap "$program" "${program_dirs[0]}:$PATH:${program_dirs[*]}" || return
  done
}

from_conda() {
  local manager
  ((${#conda[@]})) && manager=$(type -P micromamba mamba conda | head -n 1; true) && [[ $manager ]] || return
  say "Getting $name from conda-forge"
  "$manager" create --yes --quiet --prefix "$dir" --override-channels --channel conda-forge "${conda[@]}" >>"$log" 2>&1
}

# Package lists of our own need no root, and the system's may be empty.
private_apt() {
  apt-get -qq -o Dir::State::Lists="$cache/apt/lists" -o Dir::Cache="$cache/apt" -o Dir::Cache::Archives="$dir/packages" \
    -o Debug::NoLocking=true -o APT::Sandbox::User="$(id -un)" "$@" >>"$log" 2>&1
}

from_debian() {
  ((${#debian[@]})) && has apt-get || return
  mkdir -p "$cache/apt/lists/partial" "$dir/packages/partial"
  if [[ -z $(find "$cache/apt" -name updated -mmin -60) ]]; then
    private_apt update && touch "$cache/apt/updated"
  fi
  private_apt install --simulate --no-install-recommends "${debian[@]}" || return
  say "Getting $name from the system's package archive"
  private_apt install --yes --download-only --reinstall --no-install-recommends "${debian[@]}" || return
  local package root=$dir/root
  for package in "$dir"/packages/*.deb; do
    dpkg --extract "$package" "$root" || return
  done
  rm -r "$dir/packages"
  # Erlang's start script has its usual home written in.
  local erlang=$root/usr/lib/erlang
  [[ ! -f $erlang/bin/erl ]] || sed -i "s|ROOTDIR=/usr/lib/erlang|ROOTDIR='$erlang'|" "$erlang/bin/erl"

  local program basedir setup libraries=("$root"/{,usr/}lib/*-linux-gnu*) IFS=:
  setup=$(printf 'export LD_LIBRARY_PATH=%q' "${libraries[*]}")
  for program in "${programs[@]}"; do
    case $program in
      /*) mkdir -p "$dir/bin" && ln -s "$root$program" "$dir/bin/" && continue ;;
      mysqld | mariadbd | mariadb-install-db) basedir=--basedir=$root/usr ;;
      *) basedir= ;;
    esac
    wrap "$program" "${program_dirs[*]/#/$root}" "$setup" "$basedir" || return
  done
}

from_go() {
  [[ $golang ]] && has go || return
  say "Building $name with Go, which may take some minutes"
  if [[ $name == kubernetes ]]; then
    "$hack/build-kubernetes.sh" "${golang#*@}" "$dir/bin"
  else
    GOBIN=$dir/bin CGO_ENABLED=0 go install "$golang"
  fi >>"$log" 2>&1
}

pom() {
  local coordinates group artifact release
  echo '<project><modelVersion>4.0.0</modelVersion><groupId>local</groupId><artifactId>toolset</artifactId><version>1</version><dependencies>'
  for coordinates in "${maven[@]}"; do
    IFS=: read -r group artifact release <<<"$coordinates"
    echo "<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId><version>$release</version></dependency>"
  done
  echo '</dependencies></project>'
}

from_maven() {
  ((${#maven[@]})) && "$hack/tools.sh" jdk || return
  say "Getting $name from Maven Central"
  local program jdk=$cache/tools/jdk/bin
  mkdir -p "$dir" && pom >"$dir/pom.xml"
  # Runs of Maven share their repository, and do not lock it.
  PATH=$jdk:$PATH flock "$cache/tools/maven.lock" mvn --batch-mode --quiet --file "$dir/pom.xml" -Dmaven.artifact.threads=16 \
    dependency:copy-dependencies -DoutputDirectory=lib -DincludeScope=runtime >>"$log" 2>&1 || return
  for program in "${programs[@]}"; do
    wrap "$program" "$jdk" "export CLASSPATH=\${CLASSPATH:+\$CLASSPATH:}$(printf %q "$dir/lib/*")" || return
  done
}

from_pypi() {
  ((${#pypi[@]})) && "$hack/tools.sh" python || return
  say "Getting $name from PyPI"
  { "$cache/tools/python/bin/python3" -m venv "$dir" && "$dir/bin/pip" install --quiet "${pypi[@]}"; } >>"$log" 2>&1 || return
  printf '%s\n' "${pypi[@]}" >"$dir/requirements.txt"
}

# try WAY holds the toolset's lock, so that parallel runs do not install over each other.
try() (
  exec 9>"$dir.lock"
  flock 9
  is_complete && return 0
  rm -rf "$dir"
  "$1" && is_complete && return 0
  rm -rf "$dir"
  return 1
)

# get_programs NAME... gets the one of them that is nearest to hand.
get_programs() {
  local way candidate
  # The first round installs nothing: it finds one that is there already.
  for way in false from_path from_conda from_debian from_go from_maven from_pypi; do
    for candidate; do
      read_toolset "$candidate"
      try "$way" || continue
      (($# == 1)) || echo "$name"
      return 0
    done
  done
  for candidate; do
    read_toolset "$candidate"
    say "Cannot get $name. Put these on PATH: ${programs[*]}${version:+ (with a --version that matches $version)}"
    ((${#conda[@]} == 0)) || say "  or install micromamba or conda, which can get ${conda[*]} from conda-forge."
    [[ ! -s $log ]] || say "  What the package managers said is in $log."
  done
  return 1
}

get_system_packages() {
  local states as_root=()
  states=$(dpkg-query --show --showformat '${db:Status-Status}\n' "${debian[@]}" 2>&1 | sort -u)
  [[ $states != installed ]] || return 0
  ((EUID == 0)) || as_root=(sudo --non-interactive)
  if has apt-get && "${as_root[@]}" true 2>/dev/null; then
    say "Installing on the system: ${debian[*]}"
    {
      "${as_root[@]}" apt-get update
      "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "${debian[@]}"
    } >"$log" 2>&1 && return
    tail -n 5 "$log" >&2
  fi
  say "Cannot get $name. As root, run: apt-get install ${debian[*]}"
  return 1
}

(($#)) || { say "usage: hack/tools.sh NAME..., with names from hack/toolsets.txt"; exit 2; }
mkdir -p "$cache/tools"
status=0
for wanted; do
  IFS=, read -ra candidates <<<"$wanted"
  read_toolset "${candidates[0]}"
  if ((${#programs[@]})); then get_programs "${candidates[@]}"; else get_system_packages; fi || status=1
done
((status == 0))
