# Sourced first by the scripts that build: goes to the project's root, checks what a build needs
# and enters ROS 2.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

die() {
  echo "bt_executor: $1" >&2
  exit 1
}

command -v cargo >/dev/null || die "cargo is needed and is not on PATH (see https://rustup.rs)"
command -v c++ >/dev/null || die "a C++ compiler is needed (the package build-essential)"
. scripts/env.sh

has_rust_messages() {
  local prefix IFS=:
  for prefix in $AMENT_PREFIX_PATH; do
    [ -d "$prefix/share/action_msgs/rust" ] && return
  done
}
has_rust_messages ||
  die "the sourced ROS 2 has no Rust messages (rosidl_generator_rs); a shell without ROS gets a sandbox"
