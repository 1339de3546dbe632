# A workspace pod's init container: gives the pod the supervisor's runtime, and /work to the jails' user.
# With a name, it also leaves a copy under that name on the workspace's volume, for later pods to mount.
# Its termination message then tells the operator so. The pod starts just as well if that fails.

# A new volume belongs to root. Some have no owners at all, and the jail's probe tells if that matters.
chown 65534:65534 /work
cp -R /opt/runtime/. /execbay/ || exit

keep() {
  # Through a link, one of the folders that the agent can write could lead to the copy.
  [ ! -L workspace ] && [ ! -L root ] && [ ! -L state ] &&
    rm -rf runtime &&
    # A small or nearly full volume is left to the workspace's files.
    [ $(($(stat -f -c '%a * %S' .))) -ge $((512 * 1024 * 1024)) ] &&
    mkdir runtime && cp -R /opt/runtime runtime/new &&
    # Some volumes have no owners or modes, and some run no programs.
    [ "$(stat -c %u:%a runtime/new/ld.so)" = 0:755 ] && runtime/new/ld.so --version >/dev/null &&
    find runtime -type f -exec sync {} + &&
    mv runtime/new "runtime/$1" && printf %s "$1" >/dev/termination-log
}

if [ $# = 1 ] && cd /run/execbay/volume; then
  keep "$1" || rm -rf runtime
fi
exit 0
