#!/bin/sh
# Builds the release archives, Debian packages and checksums. Run it through make dist,
# which sets VERSION, BUILDFLAGS, LDFLAGS, TARGETS and DIST.
set -eu
umask 022
: "${VERSION:?}" "${LDFLAGS:?}" "${TARGETS:?}" "${DIST:?}"
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$DIST"
DIST=$(cd "$DIST" && pwd)
rm -f "$DIST"/loopx_*.tar.gz "$DIST"/loopx_*.deb

# What every system gets, laid out as under /usr or ~/.local.
share=$stage/share
mkdir -p "$share/man/man1" "$share/doc/loopx" "$share/bash-completion/completions" "$share/zsh/site-functions" "$share/fish/vendor_completions.d"
go run ./internal/manpages "$share/man/man1"
gzip -9n "$share"/man/man1/*.1
CGO_ENABLED=0 go build -o "$stage/loopx" ./cmd/loopx
"$stage/loopx" completion bash >"$share/bash-completion/completions/loopx"
"$stage/loopx" completion zsh >"$share/zsh/site-functions/_loopx"
"$stage/loopx" completion fish >"$share/fish/vendor_completions.d/loopx.fish"
cp -R README.md LICENSE docs "$share/doc/loopx/"

deb() { # the tree, the architecture
  root=$stage/deb-$2
  mkdir -p "$root/DEBIAN"
  cp -R "$1" "$root/usr"
  mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
  mv "$root/usr/share/doc/loopx/LICENSE" "$root/usr/share/doc/loopx/copyright"
  cat >"$root/DEBIAN/control" <<EOF
Package: loopx
Version: $(echo "$VERSION" | sed 's/-dev/~dev/; s/-/+/g')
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
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build $BUILDFLAGS -ldflags "$LDFLAGS" -o "$stage/$name/bin/loopx" ./cmd/loopx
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
