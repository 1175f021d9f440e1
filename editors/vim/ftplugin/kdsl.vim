" KDSL is commented and indented as C is.
if exists('b:did_ftplugin')
  finish
endif
let b:did_ftplugin = 1

setlocal cindent commentstring=//\ %s comments=s1:/*,mb:*,ex:*/,://
setlocal formatoptions-=t formatoptions+=croql
let &l:include = '^\s*import'

let b:undo_ftplugin = 'setlocal cindent< commentstring< comments< formatoptions< include<'
