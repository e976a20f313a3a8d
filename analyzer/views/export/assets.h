/* The files of page/, which the build turns into strings. */
#ifndef PROFINJ_VIEWS_EXPORT_ASSETS_H
#define PROFINJ_VIEWS_EXPORT_ASSETS_H

extern const char asset_page_body[];
extern const char asset_page_style[];
extern const char asset_page_script[];
extern const char asset_picture_style[];
extern const char asset_picture_script[];

#endif
