#!/bin/sh
# -b honours modprobe.blacklist=boottrace. Whatever happens, the boot goes on.
modprobe -b boottrace || warn "boottrace: the module did not load, so this boot is not traced"
