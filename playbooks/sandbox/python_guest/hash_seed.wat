;; Python picks its hash seed as it starts, which here is during the build, and componentize-py has no option for it.
;; A set would then change its order with each build, and a script could not resume on another node or after a deploy.
;; So this library is linked in as a native extension, and its constructor runs before Python does.
(module
  (@dylink.0 (mem-info (memory 32 0)) (needed "libc.so"))
  (import "env" "memory" (memory 1))
  (import "env" "__memory_base" (global $base i32))
  (import "env" "putenv" (func $putenv (param i32) (result i32)))
  (data (global.get $base) "PYTHONHASHSEED=0\00")
  (func (export "__wasm_call_ctors")
    (drop (call $putenv (global.get $base)))))
