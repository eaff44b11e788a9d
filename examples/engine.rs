//! An engine in Rust, which calls the twins of `<vmtap.h>`. It stands for an interpreter that runs
//! `fib(N)`. Build it with `rustc -O engine.rs -L LIBDIR`.
use std::ffi::CString;
use std::mem::{size_of, MaybeUninit};
use std::os::raw::{c_char, c_int, c_uint, c_void};
use std::ptr::{addr_of, addr_of_mut, null};

/// `struct vmtap_context`, whose size never changes.
#[repr(C)]
struct Context([u64; 12]);

/// The public start of `struct vmtap_walk`.
#[repr(C)]
struct Walk {
    thread: u64,
    remote: c_int,
}

/// The start of `struct vmtap_engine`; `size` says how much of it there is.
#[repr(C)]
struct Engine {
    size: usize,
    walk: unsafe extern "C" fn(*mut Context, *mut Walk) -> c_int,
}

type Text = *const c_char;

#[link(name = "vmtap-twins", kind = "static")]
extern "C" {
    fn vmtap_context_new(c: *mut Context, thread: u64, name: Text, e: *const Engine, flags: c_uint);
    fn vmtap_context_free(c: *mut Context, thread: u64);
    fn vmtap_execute_begin(c: *mut Context, thread: u64, name: Text);
    fn vmtap_execute_end(c: *mut Context, thread: u64, name: Text);
    fn vmtap_function_entry(c: *mut Context, thread: u64, frame: u64, parent: u64, label: Text);
    fn vmtap_function_return(c: *mut Context, thread: u64, frame: u64, parent: u64);
    fn vmtap_object_alloc(c: *mut Context, thread: u64, address: u64, bytes: u64, kind: Text);
    fn vmtap_object_free(c: *mut Context, thread: u64, address: u64, bytes: u64, kind: Text);
    fn vmtap_walk_add(walk: *mut Walk, thread: u64, frame: u64, label: Text) -> c_int;
    fn vmtap_walk_read(walk: *mut Walk, to: *mut c_void, from: *const c_void, size: usize)
        -> c_int;
}

#[link(name = "vmtap")]
extern "C" {
    fn vmtap_label_new(name: Text, file: Text, line: c_int) -> Text;
    fn vmtap_label_free(label: Text);
}

const THREAD: u64 = 1;
const KIND: &[u8] = b"number\0";
const MAX_DEPTH: usize = 64;

/// vmtap reads this through the context's address, so it is only ever held by a raw pointer.
#[repr(C)]
struct Vm {
    context: Context,
    depth: usize,
    labels: [Text; MAX_DEPTH],
}

unsafe fn read<T>(walk: *mut Walk, from: *const T) -> Option<T> {
    let mut copy = MaybeUninit::<T>::uninit();
    let read = vmtap_walk_read(walk, copy.as_mut_ptr().cast(), from.cast(), size_of::<T>());
    (read != 0).then(|| copy.assume_init())
}

unsafe fn list_frames(vm: *const Vm, walk: *mut Walk) -> Option<()> {
    let labels = addr_of!((*vm).labels).cast::<Text>();
    for depth in (1..=read(walk, addr_of!((*vm).depth))?).rev() {
        let label = read(walk, labels.wrapping_add(depth - 1))?;
        if vmtap_walk_add(walk, THREAD, depth as u64, label) == 0 {
            break;
        }
    }
    Some(())
}

unsafe extern "C" fn walk(context: *mut Context, walk: *mut Walk) -> c_int {
    list_frames(context.cast(), walk).map_or(-1, |()| 0)
}

#[inline(never)]
unsafe fn call(vm: *mut Vm, label: Text, n: u64) -> u64 {
    let context = addr_of_mut!((*vm).context);
    let parent = (*vm).depth;
    vmtap_function_entry(context, THREAD, parent as u64 + 1, parent as u64, label);
    (*vm).labels[parent] = label;
    (*vm).depth = parent + 1;

    let result = if n < 2 {
        let number = Box::new(n);
        let (address, kind) = (addr_of!(*number) as u64, KIND.as_ptr().cast());
        vmtap_object_alloc(context, THREAD, address, 8, kind);
        vmtap_object_free(context, THREAD, address, 8, kind);
        *number
    } else {
        call(vm, label, n - 1) + call(vm, label, n - 2)
    };

    vmtap_function_return(context, THREAD, parent as u64 + 1, parent as u64);
    (*vm).depth = parent;
    result
}

fn main() {
    static ENGINE: Engine = Engine {
        size: size_of::<Engine>(),
        walk,
    };
    let n = match std::env::args().nth(1).map(|text| text.parse::<u64>()) {
        Some(Ok(n)) if n < MAX_DEPTH as u64 => n,
        _ => {
            eprintln!("usage: engine N, where N is below {MAX_DEPTH}");
            std::process::exit(2);
        }
    };
    let [name, fib, file] = ["rust", "fib", "demo.x"].map(|text| CString::new(text).unwrap());
    let vm = Box::into_raw(Box::new(Vm {
        context: Context([0; 12]),
        depth: 0,
        labels: [null(); MAX_DEPTH],
    }));
    unsafe {
        let context = addr_of_mut!((*vm).context);
        vmtap_context_new(context, THREAD, name.as_ptr(), &ENGINE, 0);
        let label = vmtap_label_new(fib.as_ptr(), file.as_ptr(), 1);
        vmtap_execute_begin(context, THREAD, file.as_ptr());
        println!("{}", call(vm, label, n));
        vmtap_execute_end(context, THREAD, file.as_ptr());
        vmtap_context_free(context, THREAD);
        vmtap_label_free(label);
        drop(Box::from_raw(vm));
    }
}
