// Joins its arguments into one string, after expanding them.
#define PASTE_STRING_3(a, b, c) PASTE_STRING_3_EXPANDED(a, b, c)
#define PASTE_STRING_3_EXPANDED(a, b, c) #a #b #c
