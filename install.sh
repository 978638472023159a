#!/bin/sh
# Installs loopx for one user.
set -eu

usage() {
  cat >&2 <<'EOF'
usage: install.sh SOURCE [SHA256]

SOURCE is a release archive (.tar.gz), its URL, or the URL or path of a git repository.
An archive is verified against SHA256, or else against the SHA256SUMS file beside it.
A repository is built with Go; end its URL with #REF for a branch or a tag.
It installs under ~/.local, or under $PREFIX.
EOF
  exit 2
}

fail() {
  echo "install.sh: $*" >&2
  exit 1
}

need() { command -v "$1" >/dev/null || fail "$1 is needed for this. Install it, and try again."; }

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
  name=$(basename -- "$source")
  get "$source" "$work/archive" || fail "cannot get $source. Nothing was installed."
  if [ -z "$want" ]; then
    get "${source%"$name"}SHA256SUMS" "$work/sums" 2>/dev/null ||
      fail "there is no SHA256SUMS beside $name to verify it by. Put one there, or give the archive's SHA-256 after its name."
    want=$(tr -d '\r' <"$work/sums" | awk -v name="$name" '$2 == name || $2 == "*" name { print $1 }')
    [ -n "$want" ] || fail "SHA256SUMS does not list $name. Give the archive's SHA-256 after its name."
  fi
  [ "$(sha256 "$work/archive")" = "$(echo "$want" | tr A-F a-f)" ] ||
    fail "$name does not match its checksum, so nothing was installed. Get it again."
  tar -xzf "$work/archive" -C "$work/tree" --strip-components 1
}

from_git() {
  need git
  need go
  need make
  set --
  case $source in *'#'*) set -- --branch "${source##*#}" ;; esac
  # git checks each object as it comes, and Go each module against go.sum.
  git -c transfer.fsckObjects=true -c advice.detachedHead=false clone --quiet --no-local "$@" -- "${source%#*}" "$work/source" ||
    fail "$source is neither a .tar.gz archive nor a git repository that can be cloned."
  make --silent -C "$work/source" build || fail "the build failed. Nothing was installed."
  mv "$work/source/bin" "$work/tree/bin"
}

case ${1:-} in '' | -*) usage ;; esac
[ $# -le 2 ] || usage
source=$1 want=${2:-} prefix=${PREFIX:-$HOME/.local}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/tree"

case $source in
  *.tar.gz | *.tgz) from_archive ;;
  *.deb) fail "a Debian package is for apt: sudo apt install ./$(basename -- "$source")" ;;
  *)
    [ -z "$want" ] || usage
    from_git
    ;;
esac

# The program is tried where it will live, and then renamed over any that is running.
mkdir -p "$prefix/bin" || fail "cannot write under $prefix. Choose another place with PREFIX=DIR."
cp "$work/tree/bin/loopx" "$prefix/bin/.loopx-new"
if ! version=$("$prefix/bin/.loopx-new" version 2>/dev/null); then
  rm -f "$prefix/bin/.loopx-new"
  fail "that loopx does not run on this system ($(uname -sm)). Take the archive that is made for it."
fi
mv -f "$prefix/bin/.loopx-new" "$prefix/bin/loopx"
if [ -d "$work/tree/share" ]; then cp -R "$work/tree/share" "$prefix/"; fi
echo "Installed $version as $prefix/bin/loopx."

if [ "$(command -v loopx || true)" != "$prefix/bin/loopx" ]; then
  echo "Your PATH does not lead to it yet. To fix that, run this and open a new terminal:"
  case ${SHELL:-} in
    */fish) echo "  fish_add_path '$prefix/bin'" ;;
    */zsh) echo "  echo 'export PATH=\"$prefix/bin:\$PATH\"' >> ~/.zshrc" ;;
    */bash) echo "  echo 'export PATH=\"$prefix/bin:\$PATH\"' >> ~/.bashrc" ;;
    *) echo "  echo 'export PATH=\"$prefix/bin:\$PATH\"' >> ~/.profile" ;;
  esac
fi
command -v git >/dev/null || echo "loopx needs git 2.32 or later, which is not installed."
