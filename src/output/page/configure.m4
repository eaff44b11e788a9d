dnl The page's data is deflated where there is zlib.
PKG_CHECK_MODULES([ZLIB], [zlib], [AC_DEFINE([HAVE_ZLIB], [1], [Define if zlib is there.])],
    [AC_MSG_WARN([zlib is missing, so the pages that vmtap writes will be larger])])
