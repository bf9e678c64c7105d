"""Whether trees fit a codec's width, and what to do where they do not.

All of this is advice, and may be tuned. Even the width that `dim="auto"` finds may change.

    risk          Which trees may not come back, judged without decoding
    diagnosis     Why a tree or a vector did not come back, and wider codecs that should hold it
    auto_width    The narrowest width that holds a corpus
"""
