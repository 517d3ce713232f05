# packaging/dist sets the variables.
name: restack
version: ${VERSION}
version_schema: none
arch: ${ARCH}
maintainer: ${MAINTAINER}
section: admin
license: Apache-2.0
description: |-
  Keep CloudFormation stacks in step with their sources
  restack updates a stack when the content behind its template URL changes.
  It runs by hand, from a timer or as a daemon.
umask: 0o022
# restackctl needs it.
recommends: [sudo]

scripts:
  preinstall: packaging/scripts/preinstall
  postinstall: packaging/scripts/reload
  preremove: packaging/scripts/preremove
  postremove: packaging/scripts/reload

# For useradd.
deb:
  predepends: [passwd]
overrides:
  rpm:
    depends: [/usr/sbin/useradd]

contents:
  - {src: "${STAGE}/dist/restack_${VERSION}_linux_${ARCH}", dst: /usr/bin/restack, expand: true, file_info: {mode: 0o755}}
  - {src: packaging/restackctl, dst: /usr/bin/restackctl, file_info: {mode: 0o755}}

  - {src: packaging/systemd/*.service, dst: /usr/lib/systemd/system/}
  - {src: packaging/systemd/*.timer, dst: /usr/lib/systemd/system/}
  - {src: packaging/systemd/restack.sysusers, dst: /usr/lib/sysusers.d/restack.conf}
  - {src: packaging/systemd/restack.tmpfiles, dst: /usr/lib/tmpfiles.d/restack.conf}

  # Left implicit, the directory would take the group of the file in it.
  - {dst: /etc/default, type: dir, packager: deb}
  - {src: packaging/restack.env, dst: /etc/default/restack, type: config|noreplace, file_info: {mode: 0o640, group: restack}}
  - {dst: /etc/restack, type: dir, file_info: {mode: 0o750, group: restack}}
  - {dst: /var/lib/restack, type: dir, file_info: {mode: 0o700, owner: restack, group: restack}}

  - {src: "${STAGE}/completion.bash", dst: /usr/share/bash-completion/completions/restack, expand: true}
  - {src: "${STAGE}/completion.fish", dst: /usr/share/fish/vendor_completions.d/restack.fish, expand: true}
  - {src: "${STAGE}/completion.zsh", dst: /usr/share/zsh/vendor-completions/_restack, expand: true, packager: deb}
  - {src: "${STAGE}/completion.zsh", dst: /usr/share/zsh/site-functions/_restack, expand: true, packager: rpm}

  - {dst: /usr/share/doc/restack, type: dir}
  - {src: LICENSE, dst: /usr/share/doc/restack/LICENSE}
  - {src: LICENSE, dst: /usr/share/doc/restack/copyright, packager: deb}
  - {src: README.md, dst: /usr/share/doc/restack/README.md}
  - {src: docs, dst: /usr/share/doc/restack/docs, type: tree}
  - {src: examples, dst: /usr/share/doc/restack/examples, type: tree}
  - {src: packaging/restack.cron, dst: /usr/share/doc/restack/restack.cron}
