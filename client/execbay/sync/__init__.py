# Written by hack/generate from execbay/aio. Do not edit.
