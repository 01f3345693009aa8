#!/bin/sh
# Loads boottrace.ko, as a hook or for boottrace-load.service. Whatever happens, the boot goes on.
# shellcheck source=/dev/null
command -v getargs >/dev/null || . /lib/dracut-lib.sh

# dracut tells modprobe of rd.driver.blacklist= only later. -b honours modprobe.blacklist=.
case ,$(getargs rd.driver.blacklist | tr '\n' ,) in
*,boottrace,*) ;;
*) modprobe -b boottrace || warn "boottrace: the module did not load, so this boot is not traced" ;;
esac
