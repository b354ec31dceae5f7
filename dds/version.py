"""The version of DDS."""

VERSION = "0.1.0"
