// Joins its arguments into one string, after expanding them.
#define PASTE_STRING_4(a, b, c, d) PASTE_STRING_4_EXPANDED(a, b, c, d)
#define PASTE_STRING_4_EXPANDED(a, b, c, d) #a #b #c #d
