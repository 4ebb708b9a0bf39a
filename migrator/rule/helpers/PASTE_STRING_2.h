// Joins its arguments into one string, after expanding them.
#define PASTE_STRING_2(a, b) PASTE_STRING_2_EXPANDED(a, b)
#define PASTE_STRING_2_EXPANDED(a, b) #a #b
