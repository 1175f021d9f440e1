" Files whose names end in .kdsl are KDSL.
autocmd BufRead,BufNewFile *.kdsl setlocal filetype=kdsl
