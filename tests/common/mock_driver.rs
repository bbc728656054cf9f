//! A `libcuda.so.1` with one GPU that copies memory but runs no kernel. `mock.rs` compiles it by itself.
//!
//! A variable `MOCK_name` gives a function's status, or one of the numbers `VERSION`, `SM`, `GPUS`, `FREE`, `POOLS` and `CONCURRENT`.

use std::alloc::{Layout, alloc, dealloc};
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The bytes at each address.
static BLOCKS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());
/// The pool's bytes: those in use, those that it has in all, and those that it may keep at a wait.
static USED: AtomicUsize = AtomicUsize::new(0);
static RESERVED: AtomicUsize = AtomicUsize::new(0);
static THRESHOLD: AtomicUsize = AtomicUsize::new(0);
static HANDLES: AtomicUsize = AtomicUsize::new(16);

fn allocate(bytes: usize) -> usize {
    let address = unsafe { alloc(Layout::from_size_align(bytes, 256).unwrap()) } as usize;
    BLOCKS.lock().unwrap().insert(address, bytes);
    address
}

fn free(address: usize) -> usize {
    let bytes = BLOCKS.lock().unwrap().remove(&address).unwrap();
    unsafe { dealloc(address as _, Layout::from_size_align(bytes, 256).unwrap()) };
    bytes
}

fn allocate_in_pool(bytes: usize) -> usize {
    assert_eq!(setting("POOLS", 1), 1);
    RESERVED.fetch_max(USED.fetch_add(bytes, Relaxed) + bytes, Relaxed);
    allocate(bytes)
}

fn trim(keep: usize) {
    RESERVED.fetch_min(keep.max(USED.load(Relaxed)), Relaxed);
}

fn copy(to: *mut u8, from: *const u8, bytes: usize) {
    unsafe { to.copy_from_nonoverlapping(from, bytes) }
}

fn setting(name: &str, default: i32) -> i32 {
    std::env::var(format!("MOCK_{name}")).map_or(default, |value| value.parse().unwrap())
}

fn write_text(to: &mut [u8; 16], text: &CStr) {
    to[..=text.count_bytes()].copy_from_slice(text.to_bytes_with_nul());
}

/// The C calling convention lets each leave out the arguments after the last that it uses.
macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: $type),*) -> i32 {
            $body
            setting(stringify!($name), 0)
        }
    )*};
}

functions! {
    cuInit() {}
    cuProfilerStart() {}
    cuGetErrorString(_code: i32, text: &mut *const c_char) { *text = c"the mock's words".as_ptr() }
    cuDriverGetVersion(version: &mut i32) { *version = setting("VERSION", 12_040) }
    cuDeviceGetCount(count: &mut i32) { *count = setting("GPUS", 1) }
    cuDeviceGet(device: &mut i32) { *device = 0 }
    cuDeviceGetName(name: &mut [u8; 16]) { write_text(name, c"Mock GPU") }
    cuDeviceGetAttribute(value: &mut i32, attribute: i32) {
        const MAJOR: i32 = 75;
        const MINOR: i32 = 76;
        const SHARED_BYTES: i32 = 97;
        const CONCURRENT_ACCESS: i32 = 89;
        const POOLS: i32 = 115;
        *value = match attribute {
            CONCURRENT_ACCESS => setting("CONCURRENT", 1),
            POOLS => setting("POOLS", 1),
            MAJOR => setting("SM", 75) / 10,
            MINOR => setting("SM", 75) % 10,
            SHARED_BYTES => 64 << 10,
            _ => 1,
        }
    }
    cuDeviceTotalMem_v2(bytes: &mut usize) { *bytes = 1 << 30 }
    cuMemGetInfo_v2(free: &mut usize) { *free = setting("FREE", 1 << 29) as usize }
    cuDevicePrimaryCtxRetain(context: &mut usize) { *context = 8 }
    cuDevicePrimaryCtxRelease_v2() {}
    cuCtxGetCurrent() {}
    cuCtxSetCurrent() {}
    cuThreadExchangeStreamCaptureMode() {}
    cuCtxSynchronize() {}
    cuMemPoolCreate() { assert_eq!(setting("POOLS", 1), 1) }
    cuMemPoolSetAttribute(_pool: usize, _attribute: i32, threshold: &usize) { THRESHOLD.store(*threshold, Relaxed) }
    cuMemPoolGetAttribute(_pool: usize, attribute: i32, bytes: &mut usize) {
        const RESERVED_NOW: i32 = 5;
        *bytes = if attribute == RESERVED_NOW { &RESERVED } else { &USED }.load(Relaxed)
    }
    cuMemPoolTrimTo(_pool: usize, keep: usize) { trim(keep) }
    cuMemAllocFromPoolAsync(address: &mut usize, bytes: usize) { *address = allocate_in_pool(bytes) }
    cuMemAllocAsync(address: &mut usize, bytes: usize) { *address = allocate_in_pool(bytes) }
    cuMemFreeAsync(address: usize) { USED.fetch_sub(free(address), Relaxed); }
    cuMemAlloc_v2(address: &mut usize, bytes: usize) { *address = allocate(bytes) }
    cuMemAllocHost_v2(address: &mut usize, bytes: usize) { *address = allocate(bytes) }
    cuMemAllocManaged(address: &mut usize, bytes: usize) {
        assert_eq!(setting("CONCURRENT", 1), 1);
        *address = allocate(bytes)
    }
    cuMemPrefetchAsync() { assert_eq!(setting("CONCURRENT", 1), 1) }
    cuMemFree_v2(address: usize) { free(address); }
    cuMemFreeHost(address: usize) { free(address); }
    cuMemcpyAsync(to: *mut u8, from: *const u8, bytes: usize) { copy(to, from, bytes) }
    cuMemcpyHtoDAsync_v2(to: *mut u8, from: *const u8, bytes: usize) { copy(to, from, bytes) }
    cuMemcpyDtoHAsync_v2(to: *mut u8, from: *const u8, bytes: usize) { copy(to, from, bytes) }
    cuMemcpyDtoDAsync_v2(to: *mut u8, from: *const u8, bytes: usize) { copy(to, from, bytes) }
    cuMemsetD8Async(to: *mut u8, value: u8, bytes: usize) { unsafe { to.write_bytes(value, bytes) } }
    cuEventCreate(event: &mut usize) { *event = HANDLES.fetch_add(1, Relaxed) }
    cuEventDestroy_v2() {}
    cuEventRecord() {}
    cuEventSynchronize() {}
    cuStreamCreate(stream: &mut usize) { *stream = HANDLES.fetch_add(1, Relaxed) }
    cuStreamDestroy_v2() {}
    cuStreamGetCtx(_stream: usize, context: &mut usize) { *context = 8 }
    cuStreamWaitEvent() {}
    cuStreamIsCapturing() {}
    cuStreamSynchronize() { trim(THRESHOLD.load(Relaxed)) }
    cuModuleLoadDataEx() {}
    cuModuleGetFunction() {}
    cuFuncGetAttribute(value: &mut i32) { *value = 1024 }
    cuFuncSetAttribute() {}
    cuLaunchKernel() {}
}

/// It fails for memory that the driver has not allocated.
#[unsafe(no_mangle)]
extern "C" fn cuPointerGetAttribute(_value: usize, _attribute: i32, address: usize) -> i32 {
    let blocks = BLOCKS.lock().unwrap();
    i32::from(blocks.range(..=address).next_back().is_none_or(|(start, bytes)| start + bytes <= address))
}
