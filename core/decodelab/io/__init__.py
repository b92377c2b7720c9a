"""Reading files into datasets.

`discovery` indexes a directory, a reader in `formats` makes a `listing` of each subject's samples and files, from which
the `manifest` is derived, and `loading` reads the voxels. `readers` ties these together.
"""
