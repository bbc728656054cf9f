//! The driver functions that cust's safe interface calls, and those of stream capture, pointers and memory pools.
#![allow(non_snake_case)]

use crate::DRIVER;
use crate::status::{NO_DEVICE, NOT_FOUND, translate};
use std::ffi::c_char;

/// Gives a function a weak, hidden symbol of its own name. Stable Rust has no attribute for either, so the symbol is
/// a jump in assembly. Link-time optimisation joins the assembly of all crates, which is the reason for `.ifndef`.
macro_rules! define_symbol {
    ($name:ident = $function:path) => {
        #[cfg(all(hidden_symbols, target_arch = "x86_64"))]
        define_symbol!($name = "jmp" $function);
        #[cfg(all(hidden_symbols, target_arch = "aarch64"))]
        define_symbol!($name = "b" $function);
    };
    ($name:ident = $jump:literal $function:path) => {
        std::arch::global_asm!(
            concat!(".ifndef ", stringify!($name)),
            concat!(".pushsection .text.", stringify!($name), ",\"ax\",@progbits"),
            concat!(".weak ", stringify!($name)),
            concat!(".hidden ", stringify!($name)),
            concat!(".type ", stringify!($name), ",@function"),
            ".p2align 2",
            concat!(stringify!($name), ": ", $jump, " {}"),
            ".popsection",
            ".endif",
            sym $function,
        );
    };
}

/// Makes the linker take this module's object file, symbols and all. It meets this crate before cust, and GNU ld
/// does not look back.
#[used]
static ANCHOR: u8 = 0;

define_symbol!(warpcraft_driver_failure_location = crate::status::warpcraft_driver_failure_location);

/// Stands in for `cuGetErrorString`, without which printing a cust error panics.
unsafe extern "C" fn describe_no_driver(_code: usize, text: usize) -> u32 {
    // SAFETY: the caller of `cuGetErrorString` passes the address of a pointer to fill in.
    unsafe { *(text as *mut *const c_char) = c"there is no NVIDIA driver".as_ptr() };
    0
}

/// The address of one of the driver's functions, or the code that calling it gives.
fn find(name: &str) -> Result<usize, u32> {
    match &*DRIVER {
        // SAFETY: the symbol is read only as an address.
        Ok(driver) => unsafe { driver.get::<usize>(name) }.map(|symbol| *symbol).map_err(|_| NOT_FOUND),
        Err(_) if name == "cuGetErrorString" => Ok(describe_no_driver as *const () as usize),
        Err(_) => Err(NO_DEVICE),
    }
}

/// Every argument of these functions is an integer or a pointer, so each is passed on as one word.
macro_rules! forward {
    ($($arguments:tt: $($name:ident)*;)*) => { $($(forward!($name $arguments);)*)* };
    ($name:ident ($($argument:ident)*)) => {
        define_symbol!($name = $name);

        #[cfg_attr(not(hidden_symbols), unsafe(no_mangle))]
        unsafe extern "C" fn $name($($argument: usize),*) -> u32 {
            type Function = unsafe extern "C" fn($($argument: usize),*) -> u32;
            static TARGET: std::sync::OnceLock<Result<usize, u32>> = std::sync::OnceLock::new();
            let code = match *TARGET.get_or_init(|| find(stringify!($name))) {
                // SAFETY: the driver's function takes this many words, its library is never unloaded, and the caller
                // upholds its contract.
                Ok(address) => unsafe { std::mem::transmute::<*const (), Function>(address as _)($($argument),*) },
                Err(code) => code,
            };
            if code == 0 { 0 } else { translate(code) }
        }
    };
}

forward! {
    ():
        cuCtxSynchronize;
    (a):
        cuArrayDestroy cuCtxDestroy_v2 cuCtxGetCacheConfig cuCtxGetCurrent cuCtxGetDevice cuCtxGetFlags
        cuCtxGetSharedMemConfig cuCtxPopCurrent_v2 cuCtxPushCurrent_v2 cuCtxSetCacheConfig cuCtxSetCurrent
        cuCtxSetSharedMemConfig cuDestroyExternalMemory cuDeviceGetCount cuDevicePrimaryCtxRelease_v2
        cuDevicePrimaryCtxReset_v2 cuDriverGetVersion cuEventDestroy_v2 cuEventQuery cuEventSynchronize
        cuGraphDestroy cuGraphExecDestroy cuInit cuLinkDestroy cuMemFreeHost cuMemFree_v2 cuMemcpy2D_v2
        cuModuleUnload cuStreamDestroy_v2 cuStreamSynchronize cuSurfObjectDestroy cuTexObjectDestroy
        cuThreadExchangeStreamCaptureMode;
    (a b):
        cuArray3DCreate_v2 cuArray3DGetDescriptor_v2 cuCtxGetApiVersion cuCtxGetLimit
        cuCtxGetStreamPriorityRange cuCtxSetLimit cuDeviceGet cuDevicePrimaryCtxRetain
        cuDevicePrimaryCtxSetFlags_v2 cuDeviceTotalMem_v2 cuEventCreate cuEventRecord cuFuncSetCacheConfig
        cuFuncSetSharedMemConfig cuGetErrorName cuGetErrorString cuGraphCreate cuGraphKernelNodeGetParams
        cuGraphLaunch cuGraphNodeGetType cuImportExternalMemory cuMemAllocHost_v2 cuMemAlloc_v2
        cuMemFreeAsync cuMemGetInfo_v2 cuMemPoolCreate cuMemPoolTrimTo cuModuleLoad cuModuleLoadData
        cuStreamBeginCapture_v2 cuStreamCreate cuStreamEndCapture cuStreamGetCtx cuStreamGetFlags
        cuStreamGetPriority cuStreamIsCapturing cuSurfObjectCreate cuSurfObjectGetResourceDesc
        cuTexObjectGetResourceDesc;
    (a b c):
        cuCtxCreate_v2 cuDeviceGetAttribute cuDeviceGetName cuEventElapsedTime
        cuExternalMemoryGetMappedBuffer cuFuncGetAttribute cuFuncSetAttribute cuGraphDebugDotPrint
        cuGraphGetNodes cuGraphInstantiateWithFlags cuLaunchHostFunc cuLinkComplete cuMemAllocAsync
        cuMemAllocManaged cuMemHostAlloc cuMemPoolGetAttribute cuMemPoolSetAttribute cuMemcpyDtoD_v2
        cuMemcpyDtoH_v2 cuMemcpyHtoD_v2 cuMemsetD16_v2 cuMemsetD32_v2 cuMemsetD8_v2 cuModuleGetFunction cuPointerGetAttribute
        cuStreamCreateWithPriority cuStreamWaitEvent;
    (a b c d):
        cuGraphGetEdges cuLinkCreate_v2 cuMemAdvise cuMemAllocFromPoolAsync cuMemPrefetchAsync cuMemcpyAsync
        cuMemcpyAtoH_v2 cuMemcpyDtoDAsync_v2 cuMemcpyDtoHAsync_v2 cuMemcpyHtoA_v2 cuMemcpyHtoDAsync_v2
        cuMemsetD16Async cuMemsetD32Async cuMemsetD8Async cuModuleGetGlobal_v2
        cuOccupancyAvailableDynamicSMemPerBlock cuOccupancyMaxActiveBlocksPerMultiprocessor
        cuTexObjectCreate;
    (a b c d e):
        cuGraphAddKernelNode cuModuleLoadDataEx;
    (a b c d e f):
        cuOccupancyMaxPotentialBlockSize;
    (a b c d e f g h):
        cuLinkAddData_v2;
    (a b c d e f g h i j k):
        cuLaunchKernel;
}
