	.text
	.balign	16
	.globl	kernel
	.type	kernel, @function
kernel:
	addi	a4,a1,319
	div	a4,a4,a1
	li	a3,320
	li	a6,24
	mul	a5,a4,a0
	add	a4,a4,a5
	ble	a4,a3,.L2
	li	a4,320
.L2:
	bge	a5,a4,.L1
	li	a3,8192
	addi	a3,a3,808
	add	a3,a5,a3
	mul	a5,a6,a5
	li	a7,36864
	addi	a7,a7,-864
	slli	a3,a3,2
	add	a7,a2,a7
	slli	a4,a4,2
	add	a3,a2,a3
	add	a7,a7,a4
.L4:
	fmv.w.x	ft4,zero
	slli	a1,a5,2
	add	a0,a6,a5
	ble	a6,zero,.L7
	add	a0,a6,a5
	fmv.w.x	ft4,zero
	slli	a1,a5,2
	slli	a4,a0,2
	add	a5,a2,a1
	add	a4,a2,a4
.L5:
	flw	ft3,0(a5)
	addi	a5,a5,4
	fmadd.s	ft4,ft3,ft3,ft4
	bne	a4,a5,.L5
	fsqrt.s	ft4,ft4
.L7:
	add	a1,a2,a1
	flw	ft3,0(a1)
	addi	a3,a3,4
	mv	a5,a0
	fdiv.s	ft3,ft3,ft4
	fsw	ft3,-4(a3)
	bne	a7,a3,.L4
.L1:
	ret
	.size	kernel, .-kernel
