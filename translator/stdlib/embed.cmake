# Writes OUTPUT, a C file that holds the text of each of FILES.
set(arrays "")
set(rows "")
foreach(path IN LISTS FILES)
  get_filename_component(name "${path}" NAME_WE)
  file(READ "${path}" hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND arrays "static const unsigned char ${name}_text[] = {${bytes}0};\n")
  string(APPEND rows "    {\"<library>/${name}.kdsl\", ${name}_text, sizeof ${name}_text - 1},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"stdlib/embedded.h\"\n\n${arrays}\n"
                       "const EmbeddedFile library_files[] = {\n${rows}    {NULL, NULL, 0},\n};\n")
