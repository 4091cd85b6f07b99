name: "@NAME@"
build:
  cmake: zephyr
  kconfig: zephyr/Kconfig
