// This takes the place of the theme's 1.5 MB script of the same name. Its font draws the icons too.
