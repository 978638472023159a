#!/bin/sh
# Installs loopx for one user.
set -eu

usage() {
  cat <<'EOF'
usage: install.sh SOURCE [SHA256]

SOURCE is a release archive (.tar.gz), its URL, or the URL or path of a git repository.
An archive is verified against SHA256, or else against the SHA256SUMS file beside it.
A repository is built with Go; end its URL with #REF for a branch or a tag.
It installs under ~/.local, or under $PREFIX.
EOF
}

misused() {
  usage >&2
  exit 2
}

fail() {
  printf 'install.sh: %s\n' "$*" >&2
  exit 1
}

need() { command -v "$1" >/dev/null || fail "$1 is needed for this. Install it, and try again."; }

# quote TEXT gives it as one word for a shell.
quote() { printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")"; }

# get FROM TO copies a file or downloads a URL.
get() {
  case $1 in
    *://*)
      if command -v curl >/dev/null; then
        curl --fail --silent --show-error --location --output "$2" "$1"
      else
        need wget
        wget --quiet --output-document "$2" "$1"
      fi
      ;;
    *) cp -- "$1" "$2" ;;
  esac
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1" | cut -d' ' -f1
}

from_archive() {
  name=$(basename -- "$path")
  get "$source" "$work/archive" || fail "cannot get $source. Nothing was installed."
  if [ -z "$want" ]; then
    get "${path%"$name"}SHA256SUMS" "$work/sums" 2>/dev/null ||
      fail "there is no SHA256SUMS beside $name to verify it by. Put one there, or give the archive's SHA-256 after its name."
    want=$(tr -d '\r' <"$work/sums" | awk -v name="$name" '$2 == name || $2 == "*" name { print $1; exit }')
    [ -n "$want" ] || fail "SHA256SUMS does not list $name. Give the archive's SHA-256 after its name."
  fi
  [ "$(sha256 "$work/archive")" = "$(echo "$want" | tr A-F a-f)" ] ||
    fail "$name does not match its checksum, so nothing was installed. Get it again."
  if ! tar -xzf "$work/archive" -C "$work/tree" --strip-components 1 || [ ! -f "$work/tree/bin/loopx" ]; then
    fail "$name is not a release of loopx. Those are named like loopx_VERSION_linux_amd64.tar.gz."
  fi
}

from_git() {
  need git
  set --
  url=$source
  [ -d "$source" ] || case $source in *'#'*)
    set -- --branch "${source##*#}"
    url=${source%#*}
    ;;
  esac
  # git checks each object as it comes, and Go each module against go.sum.
  git -c transfer.fsckObjects=true -c advice.detachedHead=false clone --quiet --no-local "$@" -- "$url" "$work/source" ||
    fail "$source is neither a .tar.gz archive nor a git repository that can be cloned."
  [ -d "$work/source/cmd/loopx" ] || fail "$source does not hold loopx's source."
  need go
  need make
  make --silent -C "$work/source" build || fail "the build failed. Nothing was installed."
  mv "$work/source/bin" "$work/tree/bin"
}

case ${1:-} in
  -h | --help) usage && exit ;;
  '' | -*) misused ;;
esac
[ $# -le 2 ] || misused
source=$1 path=$1 want=${2:-} prefix=${PREFIX:-$HOME/.local}
case $source in *://*) path=${source%%\?*} ;; esac
case $prefix in
  /*) ;;
  \~ | \~/*) prefix=$HOME${prefix#?} ;;
  *) prefix=$PWD/$prefix ;;
esac
prefix=${prefix%/}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
mkdir "$work/tree"

case $path in
  *.tar.gz | *.tgz) from_archive ;;
  *.deb) fail "a Debian package is for apt: sudo apt install ./$(basename -- "$path")" ;;
  *)
    [ -z "$want" ] || misused
    from_git
    ;;
esac

# The program is tried where it will live, and then renamed over any that is running.
bin=$prefix/bin
if ! mkdir -p "$bin" || ! cp "$work/tree/bin/loopx" "$bin/.loopx-new"; then
  rm -f "$bin/.loopx-new" 2>/dev/null || true
  fail "cannot write to $bin, so nothing was installed. Choose another place with PREFIX=DIR."
fi
if ! version=$("$bin/.loopx-new" version 2>/dev/null); then
  rm -f "$bin/.loopx-new"
  fail "that loopx does not run on this system ($(uname -sm)). Take the archive that is made for it."
fi
mv -f "$bin/.loopx-new" "$bin/loopx"
printf 'Installed %s as %s.\n' "$version" "$bin/loopx"

# Each directory is copied into, because any of them may be a link. Pages of an earlier release go first.
if [ -d "$work/tree/share" ]; then
  rm -rf "$prefix/share/doc/loopx" "$prefix"/share/man/man1/loopx-*.1.gz || true
  (cd "$work/tree" && find share -type f | sed 's,/[^/]*$,,' | sort -u | while read -r dir; do
    mkdir -p "$prefix/$dir" && cp -R "$dir/." "$prefix/$dir" || exit
  done) || echo "The man pages and completions could not all be copied. loopx works without them."
fi

found=$(command -v loopx || true)
# shellcheck disable=SC3013 # every sh has -ef
if ! [ "$found" -ef "$bin/loopx" ]; then
  printf 'Your PATH does not lead to it yet%s. To fix that, run this and open a new terminal:\n' "${found:+, but to $found}"
  case ${SHELL:-}:$(uname) in
    */fish:*) profile= ;;
    */zsh:*) profile=.zshrc ;;
    */bash:Darwin) profile=.bash_profile ;;
    */bash:*) profile=.bashrc ;;
    *) profile=.profile ;;
  esac
  if [ -n "$profile" ]; then
    line="export PATH=\"$(printf %s "$bin" | sed 's/[\\"$`]/\\&/g'):\$PATH\""
    printf '  echo %s >> ~/%s\n' "$(quote "$line")" "$profile"
  else
    printf '  fish_add_path %s\n' "$(quote "$bin")"
  fi
fi
command -v git >/dev/null || echo "loopx needs git 2.32 or later, which is not installed."
