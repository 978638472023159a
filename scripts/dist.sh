#!/bin/sh
# Builds the release archives, Debian packages and checksums. Run it through make dist,
# which sets VERSION, BUILDFLAGS, LDFLAGS, TARGETS and DIST.
set -eu
umask 022
export CGO_ENABLED=0
: "${VERSION:?}" "${LDFLAGS:?}" "${TARGETS:?}" "${DIST:?}"
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$DIST"
DIST=$(cd "$DIST" && pwd)
rm -f "$DIST"/loopx_*.tar.gz "$DIST"/loopx_*.deb

# What every system gets, laid out as under /usr or ~/.local.
share=$stage/share
mkdir -p "$share/man/man1" "$share/doc/loopx" "$share/bash-completion/completions" "$share/zsh/site-functions" "$share/fish/vendor_completions.d"
go run ./scripts/manpages "$share/man/man1"
gzip -9n "$share"/man/man1/*.1
go build -o "$stage/loopx" ./cmd/loopx
"$stage/loopx" completion bash >"$share/bash-completion/completions/loopx"
"$stage/loopx" completion zsh >"$share/zsh/site-functions/_loopx"
"$stage/loopx" completion fish >"$share/fish/vendor_completions.d/loopx.fish"
cp -R README.md LICENSE docs "$share/doc/loopx/"

# The licences of what is linked in ask to travel with the binary.
{
  echo "Go $(go env GOROOT)"
  go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/loopx | sort -u
} | while read -r module dir; do
  printf '===== %s =====\n\n' "$module"
  find "$dir/" -maxdepth 1 -type f \( -name 'LICEN[CS]E*' -o -name 'COPYING*' -o -name 'NOTICE*' \) -exec cat {} +
  echo
done >"$share/doc/loopx/THIRD-PARTY"

# For dpkg, 1.0.0~rc1 comes before 1.0.0, and 1.0.0+3.gabc, three commits later, after it.
deb_version=$(echo "$VERSION" | sed -E 's/-([0-9]+)-(g[0-9a-f]+)$/+\1.\2/; s/-/~/g')

deb() { # the tree, the architecture
  root=$stage/deb-$2
  mkdir -p "$root/DEBIAN"
  cp -R "$1" "$root/usr"
  mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
  mv "$root/usr/share/doc/loopx/LICENSE" "$root/usr/share/doc/loopx/copyright"
  mkdir -p "$root/usr/share/lintian/overrides"
  echo 'loopx: statically-linked-binary [usr/bin/loopx]' >"$root/usr/share/lintian/overrides/loopx"
  (cd "$root" && find usr -type f -exec md5sum {} +) >"$root/DEBIAN/md5sums"
  cat >"$root/DEBIAN/control" <<EOF
Package: loopx
Version: $deb_version
Architecture: $2
Maintainer: The loopx authors <loopx@loopx.invalid>
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: git (>= 1:2.32)
Section: devel
Priority: optional
Description: state kernel for long-running coding agents
 Keeps a goal's todos, evidence, questions and quota as commits in the
 repository where the work happens, and says whether a loop may continue.
EOF
  dpkg-deb --root-owner-group -Zgzip --build "$root" "$DIST/loopx_${VERSION}_$2.deb" >/dev/null
}

for target in $TARGETS; do
  os=${target%/*} arch=${target#*/}
  name=loopx_${VERSION}_${os}_$arch
  mkdir -p "$stage/$name/bin"
  # shellcheck disable=SC2086 # a list of flags
  GOOS=$os GOARCH=$arch go build $BUILDFLAGS -ldflags "$LDFLAGS" -o "$stage/$name/bin/loopx" ./cmd/loopx
  cp -R "$share" "$stage/$name/share"
  tar -C "$stage" -czf "$DIST/$name.tar.gz" "$name"
  if [ "$os" != linux ]; then
    continue
  elif command -v dpkg-deb >/dev/null; then
    deb "$stage/$name" "$arch"
  else
    echo "dpkg-deb is not installed, so there is no .deb for $arch." >&2
  fi
done

cp install.sh "$DIST/"
cd "$DIST"
if command -v sha256sum >/dev/null; then sha256sum loopx_* install.sh; else shasum -a 256 loopx_* install.sh; fi >SHA256SUMS
cat SHA256SUMS
